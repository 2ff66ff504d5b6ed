fn main() {
    // The watchdog thread and the fork handlers outlive PHP's dlclose().
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
