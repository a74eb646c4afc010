//! Imports, exports, the library, and sessions that are cut or damaged.

mod import;
