//! The `regretlab` command.

fn main() -> std::process::ExitCode {
    regretlab::main(&regretlab::Registry::default())
}
