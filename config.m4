dnl For phpize and PIE. Cargo does the building, so this only tells it which PHP to build for.

AC_ARG_WITH([distlock-features],
  [AS_HELP_STRING([--with-distlock-features=LIST],
    [Build only these cargo features, separated by commas [all]])])

AC_PATH_PROG([CARGO], [cargo], [no], [$PATH$PATH_SEPARATOR$HOME/.cargo/bin])
AS_IF([test "$CARGO" = no],
  [AC_MSG_ERROR([distlock is written in Rust, and cargo was not found. See https://rustup.rs])])

AS_CASE([$with_distlock_features],
  [""|yes], [distlock_features=],
  [no], [distlock_features=--no-default-features],
  [distlock_features="--no-default-features --features '$with_distlock_features'"])

dnl Naming the PHP that cargo would find by itself would only make it compile the bindings again.
AS_IF([test "$PHP_EXECUTABLE" -ef "$(command -v php)" &&
    test "$(command -v "$PHP_CONFIG")" -ef "$(command -v php-config)"],
  [distlock_php=],
  [distlock_php="PHP='$PHP_EXECUTABLE' PHP_CONFIG='$(command -v "$PHP_CONFIG")'"])

dnl The rest of configure would overwrite the Makefile. Make prefers this name, so stop here.
AC_MSG_NOTICE([creating GNUmakefile])
cat > GNUmakefile <<END
srcdir = $srcdir
CARGO = $distlock_php '$CARGO'
FEATURES = $distlock_features
EXTENSION_DIR = $EXTENSION_DIR
include \$(srcdir)/Makefile.frag
END
AS_EXIT([0])
