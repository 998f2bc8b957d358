PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint format deb

demo: $(VENV)/.demo
	@.ci/need dbus-daemon:dbus
	@"$(BIN)/modegate" demo $(ARGS)

test: lint
	@.ci/need dbus-daemon:dbus mosquitto:mosquitto git:git chromium:chromium mbpoll:mbpoll cc:build-essential
	"$(BIN)/pytest" -q -n 2 $(ARGS)

# The checkout is the package, and mypy and import-linter need it under the package's name.
lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	@link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/modegate" && \
		MYPYPATH="$$link" "$(BIN)/mypy" --cache-dir .mypy_cache && PYTHONPATH="$$link" "$(BIN)/lint-imports" --no-cache

format: $(VENV)/.dev
	"$(BIN)/ruff" check --fix .
	"$(BIN)/ruff" format .

deb: $(VENV)/.dev
	@.ci/need dpkg-deb:dpkg
	"$(BIN)/python" systemd/build_deb.py $(ARGS)

bench-gateway: NEEDS = mosquitto_sub:mosquitto-clients ip:iproute2
bench-service: NEEDS = debootstrap:debootstrap systemd-nspawn:systemd-container
bench-faults: NEEDS = cc:build-essential
bench-federation bench-budgets: NEEDS = ip:iproute2
bench-arm: NEEDS = qemu-arm-static:qemu-user-static debootstrap:debootstrap ip:iproute2
bench-%: $(VENV)/.bench
	@.ci/need dbus-daemon:dbus mosquitto:mosquitto $(NEEDS)
	PYTHONPATH=tests "$(BIN)/python" benchmarks/bench_$*.py $(ARGS)

$(VENV)/.demo $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/need :python3-venv
	@echo "Installing modegate[$*] into $(VENV)"
	@test -x "$(BIN)/pip" || $(PYTHON) -m venv "$(VENV)"
	@"$(BIN)/pip" install --quiet --editable ".[$*]"
	@touch $@
