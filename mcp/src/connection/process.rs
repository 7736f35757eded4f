//! A server's process, with all that it starts.

use std::{collections::VecDeque, process::Stdio, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    sync::watch,
};

use super::{Launch, Sanitizer};

/// How long a server gets to end by itself, and then again after SIGTERM.
const GRACE: Duration = Duration::from_millis(700);
const KEPT_ERROR_BYTES: usize = 16 << 10;

/// Dropping it kills the process group.
pub(super) struct Process {
    group: Pid,
    /// How it ended, once it has.
    ending: watch::Receiver<Option<String>>,
    errors: Arc<Mutex<VecDeque<u8>>>,
}

impl Process {
    pub fn start(Launch { command, guard }: Launch) -> Result<(Self, ChildStdout, ChildStdin), String> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().map_err(|error| format!("{program} cannot be run: {error}"))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (Some(group), Some(output), Some(input), Some(stderr)) =
            (group, child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            return Err(format!("{program} ended at once"));
        };
        let ((ended, ending), errors) = (watch::channel(None), Arc::<Mutex<_>>::default());
        let drained = tokio::spawn(keep_tail(stderr, errors.clone()));
        tokio::spawn(async move {
            let status =
                child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
            // Its children would keep its output open, and its calls waiting.
            let _ = kill_process_group(group, Signal::KILL);
            let _ = tokio::time::timeout(GRACE, drained).await;
            drop(guard);
            ended.send_replace(Some(status));
        });
        Ok((Self { group, ending, errors }, output, input))
    }

    /// Waits for a process whose input has been closed, and then insists.
    pub async fn stop(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if self.ends_soon().await.is_some() {
                return;
            }
            let _ = kill_process_group(self.group, signal);
        }
        self.ends_soon().await;
    }

    /// How it ended and its last words, if it has ended.
    pub async fn obituary(&self, sanitizer: &Sanitizer) -> Option<String> {
        let status = self.ends_soon().await?;
        let errors = sanitizer.text(&String::from_utf8_lossy(self.errors.lock().make_contiguous()));
        let tail =
            errors.get(errors.floor_char_boundary(errors.len().saturating_sub(1000))..).unwrap_or_default();
        let lines = tail
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("\n    {}", noodle_schemas::visible(line)));
        Some(format!("it ended with {status}{}", lines.collect::<String>()))
    }

    async fn ends_soon(&self) -> Option<String> {
        let mut ending = self.ending.clone();
        tokio::time::timeout(GRACE, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.ending.borrow().is_none() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = vec![0; KEPT_ERROR_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend(buffer.get(..count).unwrap_or_default());
        let excess = tail.len().saturating_sub(KEPT_ERROR_BYTES);
        tail.drain(..excess);
    }
}
