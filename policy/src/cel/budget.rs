//! The steps left to the decision on this thread, and how far its loops have got.
//!
//! The interpreter hands a function nothing but its arguments, so this is kept by thread. Its own budget
//! counts iterations alone, and would let one `replace` fill the memory.

use std::cell::Cell;

use cel_interpreter::ExecutionError;

use crate::limits::{EVALUATION_BUDGET, MAX_ARGUMENT_DEPTH};

/// How many bytes of text one step reads.
pub(super) const BYTES_PER_STEP: usize = 64;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
    /// For each level of nested loops, how many items it has begun.
    static BEGUN: [Cell<usize>; MAX_ARGUMENT_DEPTH] = const { [const { Cell::new(0) }; MAX_ARGUMENT_DEPTH] };
}

pub(crate) fn refill() {
    LEFT.set(EVALUATION_BUDGET as usize);
}

/// Pays for work before it is done. No operator of CEL absorbs this error.
pub(super) fn spend(steps: usize) -> Result<(), ExecutionError> {
    let left = LEFT.get().saturating_sub(steps);
    LEFT.set(left);
    if left == 0 { Err(ExecutionError::IterationBudgetExceeded { limit: EVALUATION_BUDGET }) } else { Ok(()) }
}

/// Notes that no loop has begun.
pub(super) fn restart() {
    BEGUN.with(|[outermost, ..]| outermost.set(0));
}

/// Notes that the loop at this level begins another item, and the one inside it has begun none.
pub(super) fn advance(level: usize) {
    BEGUN.with(|begun| {
        begun.get(level).inspect(|own| own.set(own.get() + 1));
        begun.get(level + 1).inspect(|inner| inner.set(0));
    });
}

pub(super) fn stop_at(level: usize, index: usize) {
    BEGUN.with(|begun| begun.get(level).map(|own| own.set(index + 1)));
}

/// The item at which the loop at this level stopped. After a false `all`, that is the one at fault.
pub(crate) fn position(level: usize) -> Option<usize> {
    BEGUN.with(|begun| begun.get(level)?.get().checked_sub(1))
}
