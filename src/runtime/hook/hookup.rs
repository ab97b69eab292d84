//! What an agent declares about its prompt hook.

/// How an agent takes a prompt hook.
#[derive(Debug, Clone, Copy)]
pub(in crate::runtime) struct Hookup {
    pub form: Form,
    /// The file that holds the hook, from the project's folder.
    pub project_file: &'static str,
    /// The agent's folder in the home folder, and the variable that moves it.
    pub user_folder: (&'static str, &'static str),
    /// The file that holds the hook, from that folder.
    pub user_file: &'static str,
    /// The variable that names the project, for an agent whose working folder wanders.
    pub project_variable: Option<&'static str>,
    /// The setting, and its value, under which the agent runs no hook.
    pub off_switch: Option<(&'static str, bool)>,
    /// What stands before a skill's name when the user invokes it, if that is not a slash.
    pub skill_sign: Option<char>,
    /// The key of a second command, which it runs in PowerShell on Windows.
    pub powershell_key: Option<&'static str>,
    /// What the user must still do before the agent runs a new hook.
    pub to_activate: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::runtime) enum Form {
    /// A shell command under `hooks` in a JSON file.
    Settings,
    /// The same, but the command prints its text at the top level of the reply.
    FlatSettings,
    /// A JavaScript file of routeval's own.
    Extension,
}

/// What an agent is to run.
#[derive(Debug)]
pub(crate) struct Call {
    /// The program, `hook`, the agent, and the rest.
    pub words: Vec<String>,
    /// When the agent gives up on it.
    pub timeout_seconds: u64,
}
