//! Other tools' logs, exports and the library.
