//! Noodle alone: loading, memory, many assignments, and threads.

use std::{
    fs,
    hint::black_box,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use noodle_policy::{Decision, IdSet, Settings, ToolSource, compile};
use noodle_schemas::Tool;

use crate::{
    noodle::{Bot, Engine},
    target,
    timing::{self, median, microseconds},
    workloads::{self, BOT, REQUESTS},
};

pub fn compile_time() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/mcp-tools");
    let Ok(files) = fs::read_dir(&folder) else {
        return println!("compile: skipped, {} is missing", folder.display());
    };
    let tools: Vec<Tool> = files
        .flat_map(|file| {
            let mut list: serde_json::Value =
                serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
            serde_json::from_value::<Vec<Tool>>(list["tools"].take()).unwrap()
        })
        .collect();
    let sources: Vec<_> = tools.iter().map(|tool| ToolSource::new("server", tool)).collect();
    let time = |sources: &[ToolSource<'_>]| {
        let start = Instant::now();
        let policies = compile(sources, &Settings::default()).into_result().unwrap();
        (start.elapsed().as_secs_f64() * 1e3, policies)
    };
    let (first, (cold, _)) = (time(&sources[..1]).0, time(&sources));
    let warm = median((0..9).map(|_| time(&sources).0).collect());
    println!(
        "compile: the first tool {first:.1} ms, then all {} in {cold:.1} ms, and again in {warm:.1} ms",
        tools.len()
    );
    target(
        &format!("compiling {} real tools", tools.len()),
        &format!("{cold:.1} ms"),
        "100 ms",
        cold < 100.0,
    );
}

/// A line of `/proc/self/status`, in MiB.
fn resident() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?
        .trim_end_matches("kB")
        .trim()
        .parse()
        .ok()?;
    Some(kibibytes / 1024.0)
}

pub fn memory() {
    let workload = workloads::wildcards(100_000, 0);
    let (before, start) = (resident(), Instant::now());
    let ids: IdSet = black_box(workload.assigned.iter().collect());
    let time = start.elapsed().as_secs_f64() * 1e3;
    match before.zip(resident()) {
        Some((before, after)) => {
            let what = format!("memory of {} assignments, indexed in {time:.0} ms", ids.len());
            target(&what, &format!("{:.1} MiB", after - before), "32 MiB", after - before < 32.0);
        }
        None => println!("memory: skipped, this system has no /proc"),
    }
}

/// With few requests, the entries that they name stay in the cache. With many, they do not.
pub fn growth() {
    let workloads = [workloads::basic, workloads::wildcards];
    for (workload, requests) in
        workloads.into_iter().flat_map(|workload| [(workload, REQUESTS), (workload, 100_000)])
    {
        let sizes = [10, 100_000].map(|count| workload(count, requests));
        let engines = sizes.each_ref().map(Engine::new);
        let mut runners: Vec<_> = engines
            .iter()
            .zip(&sizes)
            .map(|(engine, size)| timing::checked(size, engine.decider(size)))
            .collect();
        let times = timing::interleave(&mut runners);
        let (what, ratio) = (format!("{}, {requests} different calls", sizes[1].name), times[1] / times[0]);
        target(
            &what,
            &format!("{ratio:.2}x the {} µs with 10", microseconds(times[0])),
            "1.5x",
            ratio <= 1.5,
        );
    }
}

/// Decisions a second, on one thread and on every core, while the assignments are replaced every 10 ms.
pub fn threads() {
    let workload = workloads::basic(1000, REQUESTS);
    let policy = &Engine::new(&workload).policies[0];
    let fresh = || Arc::new(Bot(workload.assigned.iter().collect()));
    let bot = ArcSwap::new(fresh());
    let rate = |threads: usize| {
        let (stop, start) = (AtomicBool::new(false), Instant::now());
        let decide = || {
            let requests = workload.requests.iter().cycle().take_while(|_| !stop.load(Ordering::Relaxed));
            requests
                .inspect(|request| {
                    assert_eq!(policy.decide(BOT, &request.arguments, &**bot.load()), Decision::Allow)
                })
                .count()
        };
        let count: usize = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(decide)).collect();
            for _ in 0..10 {
                thread::sleep(Duration::from_millis(10));
                bot.store(fresh());
            }
            stop.store(true, Ordering::Relaxed);
            workers.into_iter().map(|worker| worker.join().unwrap()).sum()
        });
        count as f64 / start.elapsed().as_secs_f64() / 1e6
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    // Whatever else runs can only take a core away, so the best round is the truest.
    let (one, all) =
        (0..15).fold((0.0, 0.0), |(one, all): (f64, f64), _| (one.max(rate(1)), all.max(rate(cores))));
    println!(
        "threads: {one:.1} million decisions a second on 1, {all:.1} million on {cores}: {:.2}x",
        all / one
    );
}
