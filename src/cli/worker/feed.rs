//! Gives the same matrix to one worker after another, even from a pipe that can be read only once.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};

pub enum Feed<'a> {
    /// Each worker opens it.
    File(&'a Path),
    /// The first worker gets it on standard input, as it is copied to a nameless file for the others.
    Pipe { source: Option<Box<dyn Read + Send>>, copy: Arc<Mutex<io::Result<File>>> },
}

impl<'a> Feed<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let source: Box<dyn Read + Send> = if path == "-" {
            Box::new(io::stdin())
        } else if path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) {
            Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
        } else {
            return Ok(Self::File(path));
        };
        Ok(Self::Pipe { source: Some(source), copy: Arc::new(Mutex::new(tempfile::tempfile())) })
    }

    /// The next worker's argument and standard input.
    pub fn next(&self) -> Result<(&'a Path, Stdio)> {
        Ok(match self {
            Self::File(path) => (path, Stdio::inherit()),
            Self::Pipe { source: Some(_), .. } => (Path::new("-"), Stdio::piped()),
            Self::Pipe { source: None, copy } => {
                let copy = copy.lock().expect("no holder of this lock panics");
                let mut file = copy
                    .as_ref()
                    .map_err(io::Error::kind)
                    .map_err(io::Error::from)
                    .and_then(File::try_clone)
                    .context("a new worker needs the matrix again, and no copy of it could be kept")?;
                file.rewind()?;
                (Path::new("-"), file.into())
            }
        })
    }

    /// Starts to pass the pipe on, if this worker is the first.
    pub fn connect(&mut self, worker: &mut Child) {
        let Self::Pipe { source, copy } = self else { return };
        let Some((mut source, worker)) = source.take().zip(worker.stdin.take()) else { return };
        let mut both = Tee { worker, copy: copy.clone() };
        // A worker that stops reading says why itself.
        thread::spawn(move || io::copy(&mut io::BufReader::with_capacity(1 << 20, &mut source), &mut both));
    }
}

struct Tee {
    worker: std::process::ChildStdin,
    copy: Arc<Mutex<io::Result<File>>>,
}

impl Write for Tee {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut copy = self.copy.lock().expect("no holder of this lock panics");
        // A full disk costs only the copy.
        if let Ok(Err(error)) = copy.as_mut().map(|file| file.write_all(bytes)) {
            *copy = Err(error);
        }
        drop(copy);
        self.worker.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.worker.flush()
    }
}
