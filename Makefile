# Needs only python3. uv finds or downloads the Python that .python-version names, and builds each environment.
UV = .venv-uv/bin/uv

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/funql ask examples/olympics.csv "In which year did Greece last host?"

test: .venv/installed
	.venv/bin/pytest

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# pyenv reads .python-version too, and has no python3 in this directory unless that version is installed.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv-demo/installed: pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv-demo
	$(UV) pip install --quiet --python .venv-demo --editable .
	touch $@

.venv/installed: pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --editable ".[dev]"
	touch $@
