# README.md describes the targets. BUILD=DIR builds elsewhere; FABRICS=DIR adds topologies to check and bench.
BUILD ?= build
PYTHON := /usr/bin/python3
JOBS := $(shell nproc)
PARALLEL = $(MAKE) --no-print-directory --output-sync $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
export BUILD FABRICS

# Expanded late, because check, lint, bench and demo first install what pkg-config is asked about.
LIBRARIES := libpcp_pmda libpcp libibmad libibumad glib-2.0 libxml-2.0 libcap sqlite3 libzstd \
	libevent_core libevent_openssl libevent_pthreads openssl json-c
INCLUDES = -I. $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LANGUAGE = -std=c11 -D_GNU_SOURCE -pthread $(INCLUDES)
WARNINGS := -Werror -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wold-style-definition -Wformat=2 -Wvla -Wundef -Wpointer-arith
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
CFLAGS ?= -O2 -g
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm
LINK = $(CC) $(CFLAGS) -pthread -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS) -o $@ \
	-Wl,--start-group $^ -Wl,--end-group $(LDLIBS)

FOLDERS := $(wildcard base mad sm pm pa fe config pmda)
SOURCES := $(wildcard $(FOLDERS:=/*.c))
CLIENT := $(wildcard fe/paquery/*.c)
SUPPORT := $(wildcard qa/unit/support/*.c)
UNIT := $(wildcard qa/unit/test_*.c)
BENCH := $(wildcard qa/bench/*.c)
SIMULATOR := $(wildcard sim/core/*.c sim/kernel/*.c sim/server/*.c) sim/wire.c
STAND_IN := $(wildcard sim/umad/*.c)
PRELOAD := $(STAND_IN) $(wildcard sim/preload/*.c) sim/wire.c
VIRTUAL_SUPPORT := $(wildcard qa/virtual/support/*.c)
VIRTUAL := $(wildcard qa/virtual/test_*.c)
ALL_C := $(sort $(SOURCES) $(CLIENT) $(SUPPORT) $(UNIT) $(BENCH) $(SIMULATOR) $(PRELOAD) \
	$(VIRTUAL_SUPPORT) $(VIRTUAL))
ALL_H := $(wildcard domain.h $(FOLDERS:=/*.h) fe/*/*.h sim/*.h sim/*/*.h qa/*/*.h qa/*/support/*.h)
UNIT_PROGRAMS := $(UNIT:qa/%.c=$(BUILD)/%)
VIRTUAL_PROGRAMS := $(VIRTUAL:qa/%.c=$(BUILD)/%)
TEST_PROGRAMS := $(UNIT_PROGRAMS) $(VIRTUAL_PROGRAMS)
BENCH_PROGRAMS := $(BENCH:qa/%.c=$(BUILD)/%)
objects = $(1:%.c=$(BUILD)/obj/%.o)

.PHONY: all generated fresh unit e2e check lint lint-c lint-scripts format bench demo demo-stop install clean
.DELETE_ON_ERROR:

all: $(BUILD)/pmdafabric $(BUILD)/paquery $(BUILD)/fabricsim $(BUILD)/libfabricsim.so

$(BUILD)/obj/%.o: %.c GNUmakefile
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(call objects,config/schema.c): config/fabric.xsd

$(BUILD)/libfabric.a: $(call objects,$(filter-out pmda/main.c pmda/describe.c,$(SOURCES)))
$(BUILD)/libsupport.a: $(call objects,$(SUPPORT))
$(BUILD)/libsim.a: $(call objects,$(filter-out sim/server/main.c,$(SIMULATOR)))
$(BUILD)/libvirtual.a: $(call objects,$(VIRTUAL_SUPPORT) $(STAND_IN))
$(BUILD)/libfabric.a $(BUILD)/libsupport.a $(BUILD)/libsim.a $(BUILD)/libvirtual.a:
	@mkdir -p $(@D)
	@$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/pmdafabric: $(call objects,pmda/main.c) $(BUILD)/libfabric.a
$(BUILD)/paquery: $(call objects,$(CLIENT)) $(BUILD)/libfabric.a
$(BUILD)/describe: $(call objects,pmda/describe.c) $(BUILD)/libfabric.a
$(BENCH_PROGRAMS) $(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/qa/%.o $(BUILD)/libsupport.a $(BUILD)/libfabric.a
$(BUILD)/unit/test_sim: $(BUILD)/libsim.a
$(BUILD)/fabricsim: $(call objects,sim/server/main.c) $(BUILD)/libsim.a $(call objects,$(wildcard base/*.c))
$(VIRTUAL_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/qa/%.o \
	$(BUILD)/libvirtual.a $(BUILD)/libsim.a $(BUILD)/libsupport.a $(BUILD)/libfabric.a
$(TEST_PROGRAMS): LDLIBS += -lcmocka
$(addprefix $(BUILD)/,pmdafabric paquery describe fabricsim) $(BENCH_PROGRAMS) $(TEST_PROGRAMS):
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK)

# It is loaded into other people's programs, so it brings no library with it.
$(call objects,$(PRELOAD)): HARDENING += -fPIC
$(BUILD)/libfabricsim.so: $(call objects,$(PRELOAD)) sim/preload/exports.map
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -pthread -shared -Wl,-z,relro,-z,now,-z,defs,--version-script=$(filter %.map,$^) \
		$(LDFLAGS) -o $@ $(filter %.o,$^)

generated: $(BUILD)/describe
	scripts/generate write $<

fresh: $(BUILD)/describe
	scripts/generate compare $<

unit: $(TEST_PROGRAMS)
	@status=0; for program in $^; do $$program || status=1; done; exit $$status

e2e: all
	$(PYTHON) -m pytest -n $(JOBS) qa/e2e

check:
	scripts/install-packages check
	+@$(PARALLEL) all fresh $(TEST_PROGRAMS)
	@$(MAKE) --no-print-directory unit e2e

lint:
	scripts/install-packages lint
	+@$(PARALLEL) --keep-going lint-c lint-scripts $(ALL_C:%.c=$(BUILD)/tidy/%.ok)

lint-c:
	scripts/check-includes
	@clang-format --dry-run --Werror $(ALL_C) $(ALL_H)
	cppcheck --quiet --error-exitcode=1 --std=c11 --enable=warning,style,performance,portability \
		--inline-suppr --library=posix,gnu,gtk "-DG_GNUC_PRINTF(a,b)=" -I. $(FOLDERS) sim

lint-scripts:
	shellcheck .ci/run Install Remove scripts/*
	$(PYTHON) -m flake8 qa
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy qa

# The object stands for the source and every header that it includes.
$(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@echo "TIDY  $*.c"
	@clang-tidy --quiet $*.c -- $(LANGUAGE) -fno-caret-diagnostics
	@mkdir -p $(@D) && touch $@

format:
	@clang-format -i $(ALL_C) $(ALL_H)

bench:
	scripts/install-packages bench
	+@$(PARALLEL) all $(BENCH_PROGRAMS)
	$(PYTHON) -m qa.bench

demo:
	scripts/install-packages demo
	+@$(PARALLEL) all
	@$(PYTHON) -m qa.demo start

demo-stop:
	@$(PYTHON) -m qa.demo stop

install: all
	scripts/install-files $(BUILD) "$(DESTDIR)"

clean:
	@if [ -L $(BUILD)/demo ]; then $(PYTHON) -m qa.demo stop; fi
	$(RM) -r $(BUILD)

.SECONDARY: $(call objects,$(ALL_C))
-include $(ALL_C:%.c=$(BUILD)/obj/%.d)
