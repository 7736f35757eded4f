//! A bot's own JavaScript, run as the page's.

use chromiumoxide_cdp::cdp::js_protocol::runtime::EvaluateParams;
use noodle::{Result, json};

use super::{
    Tab,
    element::{Evaluated, Handle},
    outline::MAX_RESULT_BYTES,
};
use crate::{action::Eval, shortened};

/// Turns an object into text, in the page, so that no more than the limit leaves it.
const SHOW: &str = "async function (most) {
    const value = await (typeof this === 'function' ? this() : this);
    const plain = (_, own) => own instanceof Node ? own.outerHTML ?? own.textContent
        : own instanceof Map || own instanceof Set || own instanceof NodeList ? [...own]
        : own instanceof Error || typeof own === 'bigint' ? String(own) : own;
    return String(JSON.stringify(value, plain)).slice(0, most + 1);
}";

impl Tab {
    pub(super) async fn eval(&self, Eval { script, r#ref, .. }: Eval) -> Result<String> {
        let (element, mark) = (r#ref.map(|own| self.element(&own)).transpose()?, self.mark()?);
        let frame = element.as_ref().map(|element| &*element.frame);
        let result = match &element {
            Some(element) => {
                let script = script.trim_end().trim_end_matches(';');
                let function = format!(
                    "function () {{ return ({script}\n)(this.nodeType === 3 ? this.parentElement : this) }}"
                );
                self.hold(element, false).await?.call(&function, &[], false).await?
            }
            None => {
                let evaluate = EvaluateParams {
                    repl_mode: Some(true),
                    await_promise: Some(true),
                    user_gesture: Some(true),
                    ..EvaluateParams::new(script)
                };
                self.session.call_as::<Evaluated, _>(evaluate).await?.into_result()?
            }
        };
        let text = match (&result.object_id, &result.value) {
            (Some(id), _) => {
                let handle = Handle {
                    session: frame.map_or(&self.session, |own| &own.session).clone(),
                    id: id.clone(),
                };
                handle.call(SHOW, &[json!(MAX_RESULT_BYTES)], true).await?.text()
            }
            (None, Some(value)) => value.to_string(),
            (None, None) => result.text(),
        };
        self.settle(mark, frame, &shortened(&text, MAX_RESULT_BYTES)).await
    }
}
