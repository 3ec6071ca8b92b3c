//! Where results go: standard output, or a file that is replaced atomically.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::files;

/// Prints a result and a line end. Unlike `println!`, it returns an error when the reader has gone.
pub fn print(result: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{result}")?)
}

/// Prints a note for the user on standard error.
pub fn note(note: impl Display) {
    // A note that nobody can read is no reason to stop.
    let _ = writeln!(io::stderr().lock(), "{note}");
}

/// The value of an option such as `--json FILE|-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    Stdout,
    File(PathBuf),
}

impl From<&std::ffi::OsStr> for Sink {
    fn from(argument: &std::ffi::OsStr) -> Self {
        if argument == "-" { Self::Stdout } else { Self::File(argument.into()) }
    }
}

impl Sink {
    /// Fails now, and not after a long job, if the file could not be written.
    fn check(&self) -> Result<()> {
        let Self::File(path) = self else { return Ok(()) };
        ensure!(!path.is_dir(), "{}: it is a folder", cannot_write(path));
        if !path.exists() || path.is_file() {
            tempfile::tempfile_in(files::folder_of(path)).with_context(|| cannot_write(path))?;
        }
        Ok(())
    }

    /// The file that writing would replace or make. A device or a pipe is none.
    fn target(&self) -> Option<PathBuf> {
        let Self::File(path) = self else { return None };
        match path.canonicalize() {
            Ok(path) => path.is_file().then_some(path),
            Err(_) => Some(files::folder_of(path).canonicalize().ok()?.join(path.file_name()?)),
        }
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self {
            Self::Stdout => {
                let mut stdout = BufWriter::new(io::stdout().lock());
                Ok(write(&mut stdout).and_then(|()| stdout.flush())?)
            }
            Self::File(path) => files::replace_with(path, write).with_context(|| cannot_write(path)),
        }
    }

    pub fn write_json(&self, value: &impl Serialize) -> Result<()> {
        self.write(|out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }
}

/// Fails now if an output could not be written, or would replace one of the `inputs` or another output.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a Sink>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken: Vec<PathBuf> = inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect();
    for output in outputs {
        output.check()?;
        let Some(file) = output.target() else { continue };
        ensure!(!taken.contains(&file), "{}: that would replace an input or another output", cannot_write(&file));
        taken.push(file);
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// `--json FILE|-`, for every command that has a result.
#[derive(Debug, clap::Args)]
pub struct Json {
    /// Write the result as JSON; with `-`, to standard output in place of the text
    #[arg(long, value_name = "FILE|-")]
    json: Option<Sink>,
}

impl Json {
    pub fn sink(&self) -> Option<&Sink> {
        self.json.as_ref()
    }

    /// Writes the JSON if it was asked for, and prints `text` unless the JSON has taken standard output.
    pub fn deliver(&self, value: &impl Serialize, text: impl Display) -> Result<()> {
        deliver_all(Vec::new(), self, value, text)
    }
}

/// Like [`Json::deliver`] for a result with further renderings, one of which may take standard output.
pub fn deliver_all(
    renderings: Vec<(Sink, String)>,
    json: &Json,
    value: &impl Serialize,
    text: impl Display,
) -> Result<()> {
    let sinks = || renderings.iter().map(|(sink, _)| sink).chain(&json.json);
    let on_stdout = sinks().filter(|sink| **sink == Sink::Stdout).count();
    ensure!(on_stdout < 2, "only one format can go to standard output; give the others a file");
    renderings.iter().try_for_each(|(sink, text)| sink.write(|out| out.write_all(text.as_bytes())))?;
    json.json.iter().try_for_each(|sink| sink.write_json(value))?;
    if on_stdout == 0 { print(text) } else { Ok(()) }
}
