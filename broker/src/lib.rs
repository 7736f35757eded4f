//! Enforces what providers declare, around every tool call.
