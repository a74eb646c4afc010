/* The kernel maps up to 64 KB of a library around each page that is used, but never past the end of a segment. These
   gaps make segments, so that a game holds only the code of its own graphics API. Patterns match mangled names. */

SECTIONS {
    . += 2 * CONSTANT(MAXPAGESIZE);
    /* The standard library's code for a panic, which is nearly half of all, and the hooks for pipeline statistics. */
    .text.rare : {
        *(.text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*adler* .text.*rustc_demangle* .text.*backtrace*)
        *(.text.*panicking* .text.*btree* .text.*5Debug3fmt* .text.*3fmt8builders* .text.*printable*)
        *(.text.*slice_error_fail* .text.rust_eh_personality .text.*6vulkan10statistics*)
    }
    . += 2 * CONSTANT(MAXPAGESIZE);
    /* What a Vulkan game uses of the OpenGL hook. */
    .text.both : {
        *(.text.dlsym .text.*2gl6linker* .text.*2gl6routes*)
        *(.text.*8counters6search* .text.*8counters7clients* .text.*counters..clients*)
    }
    . += 2 * CONSTANT(MAXPAGESIZE);
    .text.opengl : { *(.text.*frameglass_probe2gl* .text.*frameglass_probe..gl..* .text.gl[A-Z]* .text.egl[A-Z]*) }
    . += 2 * CONSTANT(MAXPAGESIZE);
    .text.vulkan : { *(.text.*frameglass_probe6vulkan* .text.*frameglass_probe..vulkan..* .text.*3ash*) }
} INSERT AFTER .fini;

/* The tables for unwinding come next. */
SECTIONS { . += 2 * CONSTANT(MAXPAGESIZE); } INSERT AFTER .rodata;
