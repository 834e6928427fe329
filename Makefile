# A thin front for meson. docs/install.md and CONTRIBUTING.md describe the targets and variables.

PREFIX ?= /usr/local
BUILD ?= build
# `make NEED=:` installs no packages.
NEED ?= scripts/install-packages

# Unless CC is given, a cc that is too old or missing gives way to the system's gcc-16.
ifeq ($(origin CC),default)
ifneq ($(shell scripts/check-compiler 2>&1),)
export CC := gcc-16
NEED_COMPILER = $(NEED) compiler || true;
endif
endif

.PHONY: all demo install uninstall deb test test-aarch64 interop interop-bench fuzz bench lint clean
.NOTPARALLEL:

all:
	@test -e $(BUILD)/build.ninja || { $(NEED_COMPILER) scripts/check-compiler; }
	@$(NEED) build
	@test -e $(BUILD)/build.ninja || meson setup -Dtests=false --prefix=/ $(BUILD)
	@ninja -C $(BUILD)

demo: all
	$(BUILD)/softhca demo

# The installed tree is relocatable, so the prefix is only a place to copy it to.
install uninstall: export INSTALL_ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
install: all
	meson install -C $(BUILD) --no-rebuild --quiet --destdir "$$(realpath -m -- "$$INSTALL_ROOT")"

uninstall:
	cd -- "$$INSTALL_ROOT" && rm -rf lib/softhca bin/softhca lib/pkgconfig/softhca.pc \
	    share/man/man1/softhca.1 share/man/man7/softhca-*.7 \
	    share/bash-completion/completions/softhca share/zsh/site-functions/_softhca \
	    share/fish/vendor_completions.d/softhca.fish

deb: all
	@$(NEED) deb
	@packaging/deb/make-package $(BUILD)

test: all
	@$(NEED) test deb
	@python3 tests/run.py --build $(BUILD) $(TEST_ARGS)

test-aarch64:
	@$(NEED) aarch64
	@test -e $(BUILD)/aarch64/build.ninja || \
	    meson setup --cross-file packaging/aarch64.ini -Dwerror=true --prefix=/ $(BUILD)/aarch64
	@ninja -C $(BUILD)/aarch64
	@python3 tests/run.py --build $(BUILD)/aarch64 --aarch64 $(TEST_ARGS)

interop: all
	@$(NEED) test interop
	@python3 tests/run.py --build $(BUILD) --interop $(TEST_ARGS)

interop-bench: all
	@$(NEED) test interop
	@PYTHONPATH=tests python3 -m interop.compare --build $(BUILD) $(BENCH_ARGS)

fuzz:
	@$(NEED) build test fuzz
	@PYTHONPATH=tests python3 -m fuzz.run --build $(BUILD) $(FUZZ_ARGS)

bench: all
	@$(NEED) bench
	python3 bench/run.py --build $(BUILD) $(BENCH_ARGS)

lint:
	@$(NEED_COMPILER) scripts/check-compiler
	@$(NEED) build test lint
	@scripts/lint $(BUILD)/lint

clean:
	rm -rf $(BUILD)
