//! What a server offers besides tools: resources and prompts.

/// One server's resources and prompts.
pub struct Offer;
