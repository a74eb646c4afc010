//! Every GPU's sensors and processes.
