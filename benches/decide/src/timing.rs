//! Measures on a busy machine: engines take turns in short batches, and each one's median batch counts.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use crate::{Decider, workloads::Workload};

const ROUNDS: usize = 41;
const BATCH: Duration = Duration::from_micros(500);

/// Makes this many calls, and says how long they took.
pub type Runner<'a> = Box<dyn FnMut(usize) -> Duration + 'a>;

/// A runner for a decider, once it has given the right answer to every request.
pub fn checked<'a>(workload: &'a Workload, mut decider: Decider<'a>) -> Runner<'a> {
    for (index, request) in workload.requests.iter().enumerate() {
        assert_eq!(decider(index), request.allowed, "{}: {}", workload.name, request.arguments);
    }
    let mut turns = (0..workload.requests.len()).cycle();
    Box::new(move |calls| {
        let start = Instant::now();
        turns.by_ref().take(calls).for_each(|index| {
            black_box(decider(black_box(index)));
        });
        start.elapsed()
    })
}

/// The seconds that one call takes, for each runner.
pub fn interleave(runners: &mut [Runner<'_>]) -> Vec<f64> {
    let size = |runner: &mut Runner<'_>| {
        (2..24).map(|power| 1 << power).find(|calls| runner(*calls).min(runner(*calls)) >= BATCH).unwrap()
    };
    let sizes: Vec<usize> = runners.iter_mut().map(size).collect();
    let mut samples = vec![Vec::new(); runners.len()];
    for _ in 0..ROUNDS {
        for ((runner, calls), samples) in runners.iter_mut().zip(&sizes).zip(&mut samples) {
            // The others have had the caches since its last turn.
            runner(*calls);
            samples.push(runner(*calls).as_secs_f64() / *calls as f64);
        }
    }
    samples.into_iter().map(median).collect()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn microseconds(seconds: f64) -> String {
    match seconds * 1e6 {
        time @ ..10.0 => format!("{time:.2}"),
        time @ ..100.0 => format!("{time:.1}"),
        time => format!("{time:.0}"),
    }
}
