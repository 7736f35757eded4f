//! Times Noodle's decisions beside Cedar, Regorus and stock CEL, with a line `target: …` for each target.
//!
//! A word on the command line runs only the workloads and sections whose name contains it.

mod cedar;
mod noodle;
mod rego;
mod scale;
mod stock_cel;
mod timing;
mod workloads;

use serde_json::Value;
use timing::{Runner, microseconds};
use workloads::Workload;

/// Decides the request with this index: true if it is allowed.
type Decider<'a> = Box<dyn FnMut(usize) -> bool + 'a>;

/// One call, and the right answer to it.
pub struct Request {
    tool: usize,
    arguments: Value,
    allowed: bool,
}

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    // These two come first, while the process is as cold and as small as a host that has just started.
    if "compile".contains(&filter) {
        scale::compile_time();
    }
    if "memory".contains(&filter) {
        scale::memory();
    }
    println!("\n| workload | Noodle | Cedar | Regorus | stock CEL | fastest peer / Noodle | whole path |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let ratios =
        Vec::from_iter(workloads::all().iter().filter(|own| own.name.contains(&filter)).map(compare));
    if let Some(least) = ratios.into_iter().min_by(f64::total_cmp) {
        let measured = format!("{least:.1}x the fastest of Cedar, Regorus and stock CEL");
        target("a decision, on its worst workload", &measured, "at least 2x", least >= 2.0);
    }
    if "growth".contains(&filter) {
        scale::growth();
    }
    if "threads".contains(&filter) {
        scale::threads();
    }
}

fn target(what: &str, measured: &str, goal: &str, is_met: bool) {
    println!("target: {what} | {measured} | {goal} | {}", if is_met { "met" } else { "missed" });
}

/// Gives how many times as fast as the fastest peer Noodle is.
fn compare(workload: &Workload) -> f64 {
    let engine = noodle::Engine::new(workload);
    let deciders = [
        engine.decider(workload),
        cedar::decider(workload),
        rego::decider(workload),
        stock_cel::decider(workload),
    ];
    let mut runners: Vec<Runner<'_>> =
        deciders.into_iter().map(|decider| timing::checked(workload, decider)).collect();
    runners.push(engine.whole_path(workload));
    let times = timing::interleave(&mut runners);
    let ratio = times[1].min(times[2]).min(times[3]) / times[0];
    let [noodle, cedar, rego, cel, whole] = [0, 1, 2, 3, 4].map(|index| microseconds(times[index]));
    println!("| {} | {noodle} | {cedar} | {rego} | {cel} | {ratio:.1}x | {whole} |", workload.name);
    if workload.name.starts_with("1,000 rules") {
        let ratio = times[1].min(times[2]) / times[0];
        target(
            &workload.name,
            &format!("{ratio:.1}x the faster of Cedar and Regorus"),
            "at least 10x",
            ratio >= 10.0,
        );
    }
    ratio
}
