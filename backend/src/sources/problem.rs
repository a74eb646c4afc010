//! What keeps a source from working, and what to do about it.

use serde::{Deserialize, Serialize};

use crate::event::Reason;

/// Why a source has nothing to give, in words for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
    pub fix: Option<Fix>,
}

/// The one thing that makes a problem go away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub advice: String,
    pub command: String,
    /// The part that the command installs, if it is one that a button can run.
    #[serde(skip_deserializing)]
    pub installs: Option<&'static str>,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), fix: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Reason::Failed, message)
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(fix), ..self }
    }
}

impl Fix {
    /// A command for the user to run.
    pub fn by_hand(advice: &str, command: &str) -> Self {
        Self { advice: advice.to_owned(), command: command.to_owned(), installs: None }
    }
}
