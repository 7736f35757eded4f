//! Times contenders in turns, so that a busy moment costs them all alike.

use std::time::Instant;

/// Each contender's median, over `rounds` batches, of its mean seconds for a step. The first batch only warms up.
pub fn race<const N: usize>(rounds: usize, batch: usize, mut steps: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=rounds {
        for (step, times) in steps.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..batch).for_each(|_| step());
            times.extend((round > 0).then(|| start.elapsed().as_secs_f64() / batch as f64));
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.000_1 => format!("{:.1} µs", seconds * 1e6),
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        _ => format!("{:.1} ms", seconds * 1e3),
    }
}

/// Prints a row of times. `most` is the highest ratio that meets the target, if there is one.
pub fn row(what: &str, own: f64, peer: (&str, f64), most: Option<f64>) {
    row_as(time, what, own, peer, most);
}

pub fn row_as(show: fn(f64) -> String, what: &str, own: f64, (peer, theirs): (&str, f64), most: Option<f64>) {
    let ratio = own / theirs;
    println!("| {what} | {} | {peer}: {} | {ratio:.2} |", show(own), show(theirs));
    if let Some(most) = most {
        target(what, &format!("{ratio:.2}x {peer}"), &format!("{most}x"), ratio <= most);
    }
}

/// Prints the line that `benches/run` gathers.
pub fn target(what: &str, measured: &str, goal: &str, is_met: bool) {
    println!("target: {what} | {measured} | {goal} | {}", if is_met { "met" } else { "missed" });
}
