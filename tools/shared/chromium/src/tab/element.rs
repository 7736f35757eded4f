//! Elements by reference, in any frame, and waiting until one is ready.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        dom::{BackendNodeId, ResolveNodeParams},
        page::CreateIsolatedWorldParams,
    },
    js_protocol::runtime::{CallArgument, CallFunctionOnParams, ExecutionContextId, ReleaseObjectParams},
};
use noodle::{Error, Result, Value, json};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{
    sync::OnceCell,
    time::{Instant, sleep},
};

use super::{Tab, state::State};
use crate::{
    Owner,
    event::{Exception, Object},
    failure,
    pipe::Session,
    quoted,
};

/// How long an element gets to become ready.
pub(super) const READYING: Duration = Duration::from_secs(5);
/// Past so many, a tab forgets its references when it is next inspected.
const MAX_REFERENCES: usize = 200_000;
const STEPS: &str =
    concat!("function (name, input) {", include_str!("steps.js"), "return step(this, name, input) }");

/// A frame with one document in it.
pub(super) struct Frame {
    pub id: String,
    pub session: Session,
    /// The `iframe` that it is in.
    pub holder: Option<Element>,
    /// Node ids start again in each process, so they mean something only with this.
    document: Option<u64>,
    /// Where the steps run, out of the reach of the page's scripts.
    world: OnceCell<ExecutionContextId>,
}

#[derive(Clone)]
pub(super) struct Element {
    pub frame: Arc<Frame>,
    pub node: i64,
}

#[derive(Default)]
pub(super) struct References {
    elements: HashMap<u64, Element>,
    numbers: HashMap<(String, Option<u64>, i64), u64>,
}

/// What a step found.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step<T> {
    Done(T),
    /// Why it has to wait.
    Wait(String),
    /// Why it cannot be done.
    Fail(String),
}

/// A hold on a value in a page.
pub(super) struct Handle {
    pub session: Session,
    pub id: String,
}

/// The answer to a script.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Evaluated {
    result: Object,
    exception_details: Option<Exception>,
}

#[derive(Deserialize)]
struct Resolved {
    object: Object,
}

impl Frame {
    fn is_current(&self, state: &State) -> bool {
        state.documents.get(&self.id).copied() == self.document
            && self.holder.as_ref().is_none_or(|holder| holder.frame.is_current(state))
    }
}

impl References {
    /// The same node always gets the same number.
    pub fn number(&mut self, element: &Element, owner: &Owner) -> u64 {
        let key = (element.frame.id.clone(), element.frame.document, element.node);
        let number = *self.numbers.entry(key).or_insert_with(|| owner.new_reference());
        self.elements.entry(number).or_insert_with(|| element.clone());
        number
    }

    pub fn prune(&mut self, state: &State) {
        let is_full = self.elements.len() > MAX_REFERENCES;
        self.elements.retain(|_, element| !is_full && element.frame.is_current(state));
        self.numbers.retain(|_, number| self.elements.contains_key(number));
    }
}

impl Tab {
    /// A frame as it is now: the one in an `iframe`, or the main one.
    pub(super) fn frame(&self, inner: Option<(String, Element)>) -> Arc<Frame> {
        let (id, holder) = inner.unzip();
        let (id, state) = (id.unwrap_or_else(|| self.target.clone()), self.state.borrow());
        let outer = holder.as_ref().map_or(&self.session, |holder| &holder.frame.session);
        let session = state.sessions.get(&id).unwrap_or(outer).clone();
        Arc::new(Frame {
            document: state.documents.get(&id).copied(),
            id,
            session,
            holder,
            world: OnceCell::new(),
        })
    }

    pub(super) fn element(&self, reference: &str) -> Result<Element> {
        let number = reference.trim().strip_prefix('e').and_then(|number| number.parse().ok());
        let element = number.and_then(|number| self.references.lock().elements.get(&number).cloned());
        element.filter(|element| element.frame.is_current(&self.state.borrow())).ok_or_else(|| {
            failure!(
                "{} is no element of this page. `inspect` gives references such as e12.",
                quoted(reference, 40)
            )
        })
    }

    /// Takes hold of an element, for the page's own scripts or else for the steps.
    pub(super) async fn hold(&self, Element { frame, node }: &Element, is_isolated: bool) -> Result<Handle> {
        let world = frame.world.get_or_try_init(|| async {
            let world = Some("noodle".into());
            let world = CreateIsolatedWorldParams {
                world_name: world,
                ..CreateIsolatedWorldParams::new(frame.id.clone())
            };
            Ok::<_, Error>(frame.session.call(world).await?.execution_context_id)
        });
        let resolve = ResolveNodeParams {
            backend_node_id: Some(BackendNodeId::new(*node)),
            execution_context_id: if is_isolated { Some(*world.await.map_err(gone)?) } else { None },
            ..Default::default()
        };
        let Resolved { object } = frame.session.call_as(resolve).await.map_err(gone)?;
        let id =
            object.object_id.filter(|_| frame.is_current(&self.state.borrow())).ok_or_else(|| gone(()))?;
        Ok(Handle { session: frame.session.clone(), id })
    }

    /// Runs one of the steps of `steps.js`, once.
    pub(super) async fn step<T: DeserializeOwned>(
        &self,
        element: &Element,
        name: &str,
        input: Value,
    ) -> Result<Step<T>> {
        let found = self.hold(element, true).await?.call(STEPS, &[json!(name), input], true).await?;
        Ok(serde_json::from_value(found.value.unwrap_or_default())?)
    }

    /// Runs a step until it is done.
    pub(super) async fn finish<T: DeserializeOwned>(
        &self,
        element: &Element,
        name: &str,
        input: Value,
    ) -> Result<T> {
        let mut retries = Retries::new();
        loop {
            if let Some(done) = retries.take(self.step(element, name, input.clone()).await?).await? {
                return Ok(done);
            }
        }
    }
}

/// Paces the attempts at one step.
pub(super) struct Retries {
    pub count: u32,
    deadline: Instant,
}

impl Retries {
    pub fn new() -> Self {
        Self { count: 0, deadline: Instant::now() + READYING }
    }

    /// What a step gave or, after a pause, nothing.
    pub async fn take<T>(&mut self, step: Step<T>) -> Result<Option<T>> {
        match step {
            Step::Done(done) => return Ok(Some(done)),
            Step::Fail(reason) => return Err(failure!("The element {reason}.")),
            // The count keeps a slow machine from giving up after one look.
            Step::Wait(reason) if Instant::now() > self.deadline && self.count >= 4 => {
                return Err(failure!("After {} seconds, the element {reason}.", READYING.as_secs()));
            }
            Step::Wait(_) => sleep(Duration::from_millis(20) * self.count.min(5)).await,
        }
        self.count += 1;
        Ok(None)
    }
}

impl Handle {
    /// Calls a function with the value as `this`.
    pub async fn call(&self, function: &str, arguments: &[Value], by_value: bool) -> Result<Object> {
        let argument = |value: &Value| CallArgument { value: Some(value.clone()), ..Default::default() };
        let call = CallFunctionOnParams {
            object_id: Some(self.id.clone().into()),
            arguments: Some(arguments.iter().map(argument).collect()),
            return_by_value: Some(by_value),
            await_promise: Some(true),
            user_gesture: Some(true),
            ..CallFunctionOnParams::new(function)
        };
        self.session.call_as::<Evaluated, _>(call).await?.into_result()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.session.tell(ReleaseObjectParams::new(self.id.clone()));
    }
}

impl Evaluated {
    pub fn into_result(self) -> Result<Object> {
        match self.exception_details {
            Some(thrown) => Err(failure!("The script threw {}.", quoted(&thrown.message(), 2000))),
            None => Ok(self.result),
        }
    }
}

fn gone<E>(_: E) -> Error {
    failure!("The element is no longer on the page. Call `inspect` again.")
}
