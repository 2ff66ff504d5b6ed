# What make does after ./configure. Targets that are not here go on to the Makefile.

PROFILE := release
LIBRARY := $(or $(CARGO_TARGET_DIR),$(srcdir)/target)/$(PROFILE:dev=debug)/libdistlock.so

.PHONY: all install uninstall clean distclean
.NOTPARALLEL:

all: | $(srcdir)/Makefile
	$(CARGO) build --profile $(PROFILE) --locked --manifest-path $(srcdir)/Cargo.toml $(FEATURES)
	install -D -m 644 '$(LIBRARY)' modules/distlock.so

# PIE may run this under sudo, so it builds only if nothing is built. PIE writes the ini file itself.
install: $(if $(wildcard modules/distlock.so),,all)
	install -D -m 644 modules/distlock.so '$(INSTALL_ROOT)$(EXTENSION_DIR)/distlock.so'

uninstall:
	rm -f '$(INSTALL_ROOT)$(EXTENSION_DIR)/distlock.so'

clean:
	rm -rf modules

distclean: clean | $(srcdir)/Makefile
	rm -rf GNUmakefile Makefile.fragments Makefile.objects autom4te.cache build include run-tests.php
	rm -f config.h.in config.h.in~ config.log config.nice configure configure~ configure.ac

# "phpize --clean", which PIE runs before it builds again, deletes any file of this name.
$(srcdir)/Makefile:
	-git -C $(srcdir) checkout Makefile

# These two are also directories.
.PHONY: build bench
build bench .DEFAULT:
	@$(MAKE) --no-print-directory -C $(srcdir) -f Makefile $@
