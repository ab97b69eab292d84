//! The `routeval` command.

fn main() -> std::process::ExitCode {
    routeval::main()
}
