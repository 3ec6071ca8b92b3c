fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The number changes only with an incompatible header. CMakeLists.txt installs the file under this name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libspmv_tune.so.1");
    // Rust's standard library may leave a destructor with any thread that has called it, to run when the thread ends.
    // The code must therefore stay mapped after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
