//! `serve`: the far end of `--remote` and `--as-root`.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameglass_backend::remote;
use frameglass_backend::sources::Context;

use super::Common;

#[derive(clap::Args)]
pub struct Serve {
    /// Sample only the GPU's counters. Started through pkexec or sudo, it never does more
    #[arg(long)]
    gpu_only: bool,
    /// The data folder that holds Intel's metric definitions
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Serve {
    pub fn execute(self, common: &Common) -> Result<()> {
        ensure!(
            !std::io::stdout().is_terminal(),
            "`serve` is for Frameglass itself to start; use `frameglass --remote HOST`"
        );
        let has_caller = ["PKEXEC_UID", "SUDO_UID"].iter().any(|variable| std::env::var_os(variable).is_some());
        let is_gpu_only = self.gpu_only || (has_caller && rustix::process::geteuid().is_root());
        let mut context = Context::new(common.root.clone(), super::folders()?, None);
        if is_gpu_only {
            context.root_only_data = Some(context.folders.data.clone());
            // SAFETY: this is the program's only thread so far.
            #[allow(unsafe_code, reason = "NVIDIA's driver would otherwise make a cache folder")]
            unsafe {
                std::env::set_var("CUDA_CACHE_DISABLE", "1");
            }
        }
        context.folders.data = self.data.unwrap_or(context.folders.data);
        Ok(remote::serve(context, is_gpu_only, std::io::stdin(), std::io::stdout())?)
    }
}
