//! Keeps every device busy: while one worker tunes on a GPU, the next reads its matrix.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::Progress;
use crate::backend::DeviceChoice;
use crate::batch::{Folder, Item};
use crate::cli::Exit;
use crate::cli::worker::{Order, Shift, Urgency, supervise_shift};
use crate::report::digest::Outcome;

pub struct Crew {
    pub order: Order,
    pub timeout: Duration,
    pub folder: Folder,
    pub progress: Progress,
}

type Queue<'a> = Mutex<std::slice::Iter<'a, Item>>;

impl Crew {
    /// Ends early after a signal, or when a report cannot be written.
    pub fn tune(self, items: &[Item], devices: &[DeviceChoice]) -> Result<Vec<(String, Outcome)>> {
        let (crew, queue) = (&self, &Mutex::new(items.iter()));
        let turns = devices.iter().map(|&device| (device, Mutex::new(()))).collect_vec();
        // On a CPU, reading would spoil the times of the matrix before.
        let reads_ahead = devices != [DeviceChoice::Cpu] || self.order.options.overlap;
        let hands = turns.iter().cycle().take(turns.len() * if reads_ahead { 2 } else { 1 });
        thread::scope(|scope| {
            let hands = hands.map(|(device, turn)| scope.spawn(move || crew.work(queue, *device, turn))).collect_vec();
            let results =
                hands.into_iter().map(|hand| hand.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            results.flatten_ok().collect()
        })
    }

    fn work(&self, queue: &Queue, device: DeviceChoice, turn: &Mutex<()>) -> Result<Vec<(String, Outcome)>> {
        let queue = || queue.lock().expect("no holder of this lock panics");
        let mut order = self.order.clone();
        order.device.device = device;
        let mut outcomes = Vec::new();
        for item in std::iter::from_fn(|| queue().next()).take_while(|_| Urgency::now() == Urgency::Calm) {
            let (stamp, notes) = (self.folder.stamp(item), |text: &str| self.progress.note(item, text));
            let result = match supervise_shift(&item.path, order.clone(), Shift::new(turn, self.timeout), &notes) {
                Err(error) if Exit::of(&error) == Exit::Interrupted => break,
                result => result.map_err(|error| format!("{error:#}")),
            };
            result.iter().flat_map(|report| &report.warnings).for_each(|warning| self.progress.warn(item, warning));
            let outcome = self.folder.save(item, stamp, result).inspect_err(|_| *queue() = [].iter())?;
            self.progress.finish(item, &outcome);
            outcomes.push((item.name.clone(), outcome));
        }
        Ok(outcomes)
    }
}
