WANTED := python$(file <.python-version)
PYTHON ?= $(shell $(WANTED) -V >/dev/null 2>&1 && echo $(WANTED) || echo python3)
VENV ?= .venv
# A .deb runs on Debian's own Python, so that one builds it.
DEB_PYTHON ?= /usr/bin/python3
DEB_VENV := build/$(notdir $(DEB_PYTHON))
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint format deb

demo: $(VENV)/.demo
	@.ci/need dbus-daemon:dbus
	@"$(BIN)/modegate" demo $(ARGS)

test: lint
	@.ci/need dbus-daemon:dbus mosquitto:mosquitto git:git chromium:chromium mbpoll:mbpoll cc:build-essential
	"$(BIN)/pytest" -q -n 3 $(ARGS)

# The checkout is the package, and mypy and import-linter need it under the package's name.
lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	@link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/modegate" && \
		MYPYPATH="$$link" "$(BIN)/mypy" --cache-dir .mypy_cache && PYTHONPATH="$$link" "$(BIN)/lint-imports" --no-cache

format: $(VENV)/.dev
	"$(BIN)/ruff" check --fix .
	"$(BIN)/ruff" format .

deb: $(DEB_VENV)/.deb
	@.ci/need dpkg-deb:dpkg
	$(DEB_VENV)/bin/python systemd/build_deb.py $(ARGS)

bench-gateway: NEEDS = mosquitto_sub:mosquitto-clients ip:iproute2
bench-faults: NEEDS = cc:build-essential
bench-federation bench-budgets: NEEDS = ip:iproute2
bench-%: $(VENV)/.bench
	@.ci/need dbus-daemon:dbus mosquitto:mosquitto $(NEEDS)
	PYTHONPATH=tests "$(BIN)/python" benchmarks/bench_$*.py $(ARGS)

bench-service: NEEDS = systemd-nspawn:systemd-container
bench-arm: NEEDS = qemu-arm-static:qemu-user-static ip:iproute2
bench-service bench-arm: bench-%: $(DEB_VENV)/.deb
	@.ci/need debootstrap:debootstrap $(NEEDS)
	$(DEB_VENV)/bin/python benchmarks/bench_$*.py $(ARGS)

# Each stamp is named for the extra that it installs.
$(DEB_VENV)/.deb: override PYTHON = $(DEB_PYTHON)
$(VENV)/.demo $(VENV)/.dev $(VENV)/.bench $(DEB_VENV)/.deb: pyproject.toml
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/need :python3-venv
	@echo "Installing modegate[$(@F:.%=%)] into $(@D)"
	@test -x "$(@D)/bin/pip" || $(PYTHON) -m venv "$(@D)"
	@"$(@D)/bin/pip" install --quiet --editable ".[$(@F:.%=%)]"
	@touch $@
