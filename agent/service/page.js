// What both pages share. Data only ever becomes text nodes, never markup.

export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => ![null, undefined, false, ""].includes(child)));
  return node;
}

// Control and direction characters are spelled out, so that one name cannot pass for another.
export function printable(text) {
  return String(text).replace(/[\p{Cc}\p{Cf}]/gu, (char) => `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);
}

export function fill(id, ...children) {
  document.getElementById(id).replaceChildren(...el("div", "", ...children).childNodes);
}

// A tone is "good", "warn", "bad" or "".
export const badge = (text, tone = "") => el("span", `badge ${tone}`, text);

export const tile = (label, value, note = "", tone = "") =>
  el("div", `tile ${tone}`, el("div", "label", label), el("div", "value", value), el("div", "note", note));

// On a phone each row becomes a card, headed by its first cell.
export function table(headings, rows) {
  const cell = (content, column) => {
    const node = el("td", "", content);
    node.dataset.label = headings[column];
    return node;
  };
  const head = el("thead", "", el("tr", "", headings.map((heading) => el("th", "", heading))));
  return el("table", "", head, el("tbody", "", rows.map((row) => el("tr", "", row.map(cell)))));
}

export function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  return node;
}

export function sparkline(numbers, width = 72, height = 18) {
  if (numbers.length < 2) return null;
  const low = Math.min(...numbers);
  const span = Math.max(...numbers) - low;
  const y = (number) => 2 + (height - 4) * (span ? 1 - (number - low) / span : 0.5);
  const points = numbers.map((number, index) => `${(index * width) / (numbers.length - 1)},${y(number)}`);
  const svg = shape("svg", { class: "spark", width, height });
  svg.append(shape("polyline", { points: points.join(" ") }));
  return svg;
}

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return "";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const percent = (share) => (share === null || share === undefined ? "" : `${Math.round(100 * share)}%`);

// When the daemon stops answering the page says so and fades, so that old figures never pass for current ones.
export async function poll(url, render, everyMs = 1000) {
  const warning = el("p", "alert");
  let answeredAt = null;
  for (;;) {
    try {
      if (!document.hidden || !answeredAt) {
        const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
        await render(await response.json());
        answeredAt = new Date();
        warning.remove();
        document.body.classList.remove("stale");
      }
    } catch (error) {
      console.warn(error);
      warning.textContent = `No answer${answeredAt ? ` since ${answeredAt.toLocaleTimeString()}` : ""}. Nothing below is current.`;
      document.querySelector("main").before(warning);
      document.body.classList.add("stale");
    }
    await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
}
