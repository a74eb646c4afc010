//! Whether the game is linked to a function. The probe exports no function of OpenGL itself, so it does not see such
//! calls.

use std::ffi::{CStr, c_char, c_int, c_void};

#[cfg(target_pointer_width = "32")]
use libc::Elf32_Sym as Symbol;
#[cfg(target_pointer_width = "64")]
use libc::Elf64_Sym as Symbol;

const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;

/// Whether the program, or a library that it has loaded, imports `name`.
pub fn is_imported(mut name: &CStr) -> bool {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, name: *mut c_void) -> c_int {
        // SAFETY: the C library describes a loaded object, and passes on our pointer to the name.
        unsafe { imports(&*object, *name.cast::<&CStr>()) }.unwrap_or(false).into()
    }
    // SAFETY: `name` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut name).cast()) != 0 }
}

unsafe fn imports(object: &libc::dl_phdr_info, name: &CStr) -> Option<bool> {
    let base = object.dlpi_addr as usize;
    // SAFETY: these are the tables by which the dynamic linker has just linked the object, read as it reads them.
    unsafe {
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let dynamic = base + headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC)?.p_vaddr as usize;
        let entries = (0..).map(|index| *(dynamic as *const [usize; 2]).add(index)).take_while(|[tag, _]| *tag != 0);
        // glibc has added the base already, unless the section is read-only.
        let table = |wanted| {
            let [_, address] = entries.clone().find(|[tag, _]| *tag == wanted)?;
            Some(if address < base { base + address } else { address })
        };
        // The second word of either table counts symbols, among which are all the undefined ones.
        let count = *(table(DT_HASH).or_else(|| table(DT_GNU_HASH))? as *const u32).add(1);
        let symbols = std::slice::from_raw_parts(table(DT_SYMTAB)? as *const Symbol, count as usize);
        let names = table(DT_STRTAB)? as *const c_char;
        let mut undefined = symbols.iter().filter(|symbol| symbol.st_shndx == 0);
        Some(undefined.any(|symbol| CStr::from_ptr(names.add(symbol.st_name as usize)) == name))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_import_is_told_from_a_function_that_is_only_offered() {
        assert_eq!([c"dl_iterate_phdr", c"strfry", c"glNothing"].map(super::is_imported), [true, false, false]);
    }
}
