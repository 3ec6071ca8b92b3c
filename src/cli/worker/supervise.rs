//! The command's end: starts a worker, watches it, and starts another when it faults, crashes or hangs.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::feed::Feed;
use super::progress::Progress;
use super::{Brief, Failure, GO, Message, Order, STOP, Shift, Urgency};
use crate::cli::Exit;
use crate::report::{Report, Status};
use crate::tune::{Event, Journal, Suspects};

const TICK: Duration = Duration::from_millis(50);
/// When this many workers in a row are lost with no candidate timed, the search ends with what it has.
const MOST_LOSSES: usize = 24;
/// A loss with nobody to blame counts as this many, since the next worker can leave nothing out.
const UNEXPLAINED: usize = 8;

pub fn supervise(matrix: &Path, order: Order) -> Result<Report> {
    oversee(matrix, Progress::new(order.options.task.budget()), order, None)
}

/// Like [`supervise`], for one of many jobs that share a device. `notes` gets all that would go to standard error.
pub fn supervise_shift(matrix: &Path, order: Order, shift: Shift, notes: &dyn Fn(&str)) -> Result<Report> {
    oversee(matrix, Progress::hidden(notes), order, Some(shift))
}

fn oversee(matrix: &Path, progress: Progress, order: Order, shift: Option<Shift>) -> Result<Report> {
    let takes_turns = shift.is_some();
    let mut feed = Feed::open(matrix)?;
    let mut supervisor =
        Supervisor { progress, shift, urgency: Urgency::now(), began: None, journal: Journal::default(), losses: 0 };
    let mut brief = Brief { order, name: crate::read::name(matrix), journal: None, takes_turns };
    loop {
        let mut worker = Worker::start(&mut feed, &brief).context("cannot start a worker process")?;
        let (suspects, reason) = match supervisor.watch(&mut worker)? {
            Outcome::Done(report) => return Ok(*report),
            Outcome::Lost(suspects, reason) => (suspects, reason),
        };
        drop(worker);
        if !supervisor.recover(suspects, &reason) {
            bail!(Failure { message: reason, exit: Exit::DeviceFailed });
        }
        supervisor.progress.note(format_args!("{reason}; a new worker takes over"));
        brief.journal = Some(supervisor.journal.clone());
    }
}

enum Outcome {
    Done(Box<Report>),
    Lost(Suspects, String),
}

struct Supervisor<'a, 'b> {
    progress: Progress<'a>,
    shift: Option<Shift<'b>>,
    urgency: Urgency,
    /// When the first worker had the matrix, and its fingerprint.
    began: Option<(Instant, String)>,
    journal: Journal,
    losses: usize,
}

impl Supervisor<'_, '_> {
    fn watch(&mut self, worker: &mut Worker) -> Result<Outcome> {
        let (mut suspects, mut limit, mut waited) = (Suspects::Nobody, Duration::MAX, Duration::ZERO);
        loop {
            self.heed_signals(worker)?;
            self.shift.iter().try_for_each(Shift::check)?;
            self.progress.tick(self.spent());
            match worker.messages.recv_timeout(TICK) {
                Ok(Message::Event(Event::Watch { suspects: new, limit: within })) => {
                    (suspects, limit, waited) = (new, within, Duration::ZERO);
                }
                Ok(Message::Event(event)) => self.record(event)?,
                Ok(Message::Ready) => {
                    self.shift.iter_mut().for_each(Shift::wait_for_turn);
                    self.heed_signals(worker)?;
                    worker.tell(GO);
                }
                Ok(Message::Done(report)) => return Ok(Outcome::Done(report)),
                Ok(Message::Lost(reason)) => return Ok(Outcome::Lost(suspects, reason)),
                Ok(Message::Failed(failure)) => bail!(failure),
                // Ticks are counted, not the clock, so that a job which was suspended has not hung.
                Err(mpsc::RecvTimeoutError::Timeout) if waited < limit => waited += TICK,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    return Ok(Outcome::Lost(suspects, format!("the worker hung for {:.0} s", limit.as_secs_f64())));
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    self.heed_signals(worker)?;
                    return Ok(Outcome::Lost(
                        suspects,
                        format!("the worker process died ({})", worker.process.wait()?),
                    ));
                }
            }
        }
    }

    /// Enters the loss of a worker in the journal, and says whether another should take over.
    fn recover(&mut self, suspects: Suspects, reason: &str) -> bool {
        if self.began.is_none() || self.journal.must_end {
            return false;
        }
        self.journal.spent = self.spent();
        self.losses += if self.journal.blame(suspects, reason) { 1 } else { UNEXPLAINED };
        self.journal.must_end = self.losses >= MOST_LOSSES;
        !self.journal.must_end || self.journal.trials.iter().any(|trial| trial.status == Status::Ok)
    }

    fn record(&mut self, event: Event) -> Result<()> {
        self.progress.show(&event);
        match event {
            Event::Began(fingerprint) => {
                let (_, first) = self.began.get_or_insert_with(|| (Instant::now(), fingerprint.clone()));
                ensure!(*first == fingerprint, "the matrix's file changed while it was being tuned");
            }
            Event::Trial(trial) => {
                let is_new = || self.journal.trials.iter().all(|old| old.graph != trial.graph);
                if self.losses > 0 && trial.status == Status::Ok && is_new() {
                    self.losses = 0;
                }
                self.journal.trials.push(*trial);
            }
            _ => {}
        }
        Ok(())
    }

    /// The first signal asks for the best so far. A second, or one before tuning has begun, ends it all.
    fn heed_signals(&mut self, worker: &mut Worker) -> Result<()> {
        let (before, now) = (self.urgency, Urgency::now());
        self.urgency = now;
        if now == Urgency::Quit || now == Urgency::Finish && self.began.is_none() {
            bail!(Failure { message: "interrupted before a winner was measured".into(), exit: Exit::Interrupted });
        }
        if now != before {
            self.progress.note("interrupted: measuring the best so far (interrupt again to quit at once)");
        }
        if now == Urgency::Finish && !std::mem::replace(&mut worker.told_to_stop, true) {
            worker.tell(STOP);
        }
        Ok(())
    }

    fn spent(&self) -> Duration {
        self.began.as_ref().map_or(Duration::ZERO, |(start, _)| start.elapsed())
    }
}

/// A worker process. Dropping this ends it.
struct Worker {
    process: Child,
    socket: UnixStream,
    messages: mpsc::Receiver<Message>,
    told_to_stop: bool,
}

impl Worker {
    fn start(feed: &mut Feed, brief: &Brief) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let lines = BufReader::new(socket.try_clone()?).split(b'\n');
        let (path, stdin) = feed.next()?;
        let mut process = Command::new(std::env::current_exe()?)
            .args(["worker", "--"])
            .arg(path)
            // The allocator would sit on freed layouts for seconds, and so take several times what a job allows itself.
            .env("MIMALLOC_PURGE_DELAY", "0")
            .stdin(stdin)
            .stdout(OwnedFd::from(theirs))
            .stderr(if brief.takes_turns { Stdio::piped() } else { Stdio::inherit() })
            .spawn()?;
        feed.connect(&mut process);
        // A line that is no message was printed by a library.
        let stray = |line: &[u8]| Message::Event(Event::Note(String::from_utf8_lossy(line).into()));
        let decode = move |line: Vec<u8>| serde_json::from_slice(&line).unwrap_or_else(|_| stray(&line));
        let (sender, messages) = mpsc::channel();
        if let Some((notes, sender)) = process.stderr.take().zip(Some(sender.clone())) {
            let mut lines = BufReader::new(notes).split(b'\n').map_while(Result::ok);
            std::thread::spawn(move || lines.try_for_each(|line| sender.send(stray(&line)).ok()));
        }
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(decode(line)).ok()));
        let worker = Self { process, socket, messages, told_to_stop: false };
        worker.tell(&serde_json::to_string(brief)?);
        Ok(worker)
    }

    fn tell(&self, line: &str) {
        // The death of a worker shows in its messages.
        let _ = writeln!(&self.socket, "{line}");
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn a_worker_that_is_lost_with_nobody_to_blame_is_replaced_twice_once_tuning_has_begun() {
    let recoveries = |began| {
        let (progress, journal) = (Progress::hidden(&|_| ()), Journal::default());
        let mut supervisor = Supervisor { progress, shift: None, urgency: Urgency::now(), began, journal, losses: 0 };
        (0..MOST_LOSSES).take_while(|_| supervisor.recover(Suspects::Nobody, "killed")).count()
    };
    assert_eq!([None, Some((Instant::now(), String::new()))].map(recoveries), [0, 2]);
}
