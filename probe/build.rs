fn main() {
    // The Vulkan loader unloads layers with their instance, and a game's frames must outlive a throwaway instance.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Where `dlopen` is before glibc 2.34. Later ones keep an empty library of this name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--push-state,--no-as-needed,-l:libdl.so.2,--pop-state");
}
