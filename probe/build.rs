fn main() {
    // The Vulkan loader unloads layers with their instance, and a game's frames must outlive a throwaway instance.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
