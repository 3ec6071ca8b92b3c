//! The worker's end: it gets the matrix, opens the device and runs the job.

use std::cell::Cell;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;
use std::{io, thread};

use super::channel::Channel;
use super::child::exit_at_once;
use super::compilers::CompilerPool;
use super::{Assignment, FromWorker, Source, ToWorker};
use crate::backend::{DeviceChoice, Machine};
use crate::matrix::{AnyMatrix, Matrix, Scalar, SharedMatrix, dispatch};
use crate::planner::events::{Cancel, Event, Monitor};
use crate::planner::job::Job;
use crate::planner::{PlannerError, PlannerErrorKind, Provenance, TICK};
use crate::read;

struct Worker {
    assignment: Assignment,
    channel: Mutex<Channel>,
    cancel: Cancel,
}

pub fn serve(channel: Channel, assignment: Assignment) -> io::Result<()> {
    let shared = match assignment.source {
        Source::SharedMemory(_) => Some(channel.receive_descriptor()?),
        Source::File { .. } => None,
    };
    let (incoming, cancel, (give_device, device_is_free)) = (channel.clone(), Cancel::default(), mpsc::channel());
    let worker = Worker { assignment, channel: Mutex::new(channel), cancel: cancel.clone() };
    thread::spawn(move || {
        while let Ok(message) = incoming.receive() {
            match message {
                ToWorker::DeviceIsFree => drop(give_device.send(())),
                ToWorker::Finish => cancel.finish(),
            }
        }
        // The supervisor is gone.
        exit_at_once(0)
    });
    let threads = worker.assignment.planner.threads;
    crate::host::with_pool(threads, |pool| pool.install(|| worker.run(shared, device_is_free)))
}

impl Worker {
    fn run(&self, shared: Option<OwnedFd>, device_is_free: mpsc::Receiver<()>) {
        match self.prepare(shared, device_is_free) {
            Ok((machine, matrix, provenance)) => dispatch!(matrix, a => self.run_job(&machine, a, provenance)),
            Err(error) => self.finish(Err(error)),
        }
    }

    fn prepare(
        &self,
        shared: Option<OwnedFd>,
        device_is_free: mpsc::Receiver<()>,
    ) -> Result<(Machine, AnyMatrix, Provenance), PlannerError> {
        let Assignment { planner, shares_device, checkpoint, .. } = &self.assignment;
        // A GPU takes a while to start, and a missing one should not wait for a long read to end.
        let start_device = || {
            let started = match (*shares_device, planner.device) {
                (false, device) => Machine::open(device).map(Some),
                (true, DeviceChoice::Cpu) => Ok(None),
                (true, _) => Machine::count_gpus().map(|_| None),
            };
            started.unwrap_or_else(|error| self.finish(Err(error.into())))
        };
        let (opened, loaded) = rayon::join(start_device, || self.load_matrix(shared));
        let (matrix, provenance) = loaded?;
        let machine = match opened {
            Some(machine) => machine,
            None => {
                self.send(FromWorker::Ready);
                let _ = device_is_free.recv();
                Machine::open(planner.device)?
            }
        };
        if let Some(note) = machine.note().filter(|_| checkpoint.is_start()) {
            self.send(FromWorker::Event(Event::Note(note.into())));
        }
        Ok((machine, matrix, provenance))
    }

    fn load_matrix(&self, shared: Option<OwnedFd>) -> Result<(AnyMatrix, Provenance), PlannerError> {
        let bad_input = |error: anyhow::Error| PlannerError::new(PlannerErrorKind::Input, format!("{error:#}"));
        match &self.assignment.source {
            Source::File { path, options } => self.read(path.as_ref(), options).map_err(bad_input),
            Source::SharedMemory(provenance) => {
                let matrix = SharedMatrix::map(shared.expect("it came with the assignment"));
                Ok((matrix.map_err(|error| bad_input(error.into()))?, provenance.clone()))
            }
        }
    }

    fn read(&self, path: &Path, options: &read::Options) -> anyhow::Result<(AnyMatrix, Provenance)> {
        let (name, start) = (read::name(path), Instant::now());
        let (read_bytes, told) = (Cell::new(0), Cell::new(start));
        let (matrix, assumed) = read::matrix(path, options, &|bytes| {
            read_bytes.update(|so_far| so_far + bytes);
            if told.get().elapsed() > TICK {
                told.set(Instant::now());
                self.send(FromWorker::Event(Event::Read(read_bytes.get())));
            }
        })?;
        if self.assignment.checkpoint.is_start() {
            for assumption in &assumed {
                self.send(FromWorker::Event(Event::Note(format!("{name}: {assumption}"))));
            }
        }
        Ok((matrix, Provenance { name, assumed, transpose: options.transpose, read_time: start.elapsed() }))
    }

    fn run_job<T: Scalar>(&self, machine: &Machine, matrix: Matrix<T>, provenance: Provenance) {
        let Assignment { planner, demands, checkpoint, command, .. } = &self.assignment;
        let mut compiler = machine.compiler();
        compiler.service = Some(Arc::new(CompilerPool::new(command.clone())));
        let monitor = Monitor { listener: &|event| self.send(FromWorker::Event(event)), cancel: &self.cancel };
        let (problem, checkpoint) = (demands.problem::<T>(provenance.transpose), checkpoint.clone());
        let job = Job { planner, machine, compiler, problem, provenance, monitor, checkpoint };
        // It finishes within the scope, so that the result does not wait for the compiles that are still running.
        thread::scope(|scope| self.finish(job.run(matrix, scope).map(|(report, _)| report.into())))
    }

    /// Sends the result, and waits for the supervisor to end this process.
    fn finish(&self, result: Result<Box<crate::report::Report>, PlannerError>) -> ! {
        self.send(FromWorker::Done(result));
        loop {
            thread::park();
        }
    }

    fn send(&self, message: FromWorker) {
        // If the pipe is closed, the thread that receives ends the process.
        let _ = self.channel.lock().expect("no holder of this lock panics").send(&message);
    }
}
