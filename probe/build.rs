fn main() {
    // The Vulkan loader unloads layers with their instance, and a game's frames must outlive a throwaway instance.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Where `dlopen` is before glibc 2.34. Later ones keep an empty library of this name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--push-state,--no-as-needed,-l:libdl.so.2,--pop-state");
    // The script is for GNU ld, whichever linker the rest is built with.
    println!("cargo::rustc-cdylib-link-arg=-fuse-ld=bfd");
    println!("cargo::rustc-cdylib-link-arg=-T{}/layout.ld", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=layout.ld");
}
