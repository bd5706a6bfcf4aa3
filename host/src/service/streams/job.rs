//! From a stream's definition to its transform, with its limits and rules.

use std::sync::Arc;

use super::Streams;
use super::spec::StreamSpec;
use crate::builtin;
use crate::cypher::Rules;
use crate::sandbox::{Limits, Module};
use crate::service::error::{Error, Result};
use crate::service::modules::Following;
use crate::stream::{Job, OnUnmatched};
use crate::text::advice::{Advised, NextStep};
use crate::transform::Transform;

impl Streams {
    pub async fn job(&self, spec: &StreamSpec) -> Result<Job> {
        self.job_of(spec, self.transform(spec).await?)
    }

    /// A job that runs a function of an unsaved script, in place of the stream's transform.
    pub fn script_job(&self, spec: &StreamSpec, module: &Module, function: &str) -> Result<Job> {
        check_function("that you test", module, function)?;
        let settings = spec.settings.clone().unwrap_or_default();
        self.job_of(spec, module.function(function, settings, self.sandbox_limits(spec)?))
    }

    fn job_of(&self, spec: &StreamSpec, transform: Arc<dyn Transform>) -> Result<Job> {
        Ok(Job {
            workers: spec.limits.workers(&*transform).map_err(Error::invalid)?,
            transform,
            decoder: self.decoder(spec)?.into(),
            rules: self.rules(spec)?,
            unmatched_are_dead_letters: spec.dead_letters.on_unmatched
                == Some(OnUnmatched::DeadLetter),
            allowance: self.scope.allowance.clone(),
        })
    }

    pub(super) fn sandbox_limits(&self, spec: &StreamSpec) -> Result<Limits> {
        spec.limits.sandbox(self.modules.sandbox_quota()).map_err(Error::invalid)
    }

    fn rules(&self, spec: &StreamSpec) -> Result<Rules> {
        let connection =
            spec.graph.as_deref().map(|name| self.connection_of(spec, name)).transpose()?;
        Ok(connection.map(|connection| connection.rules).unwrap_or_default().narrowed(&spec.rules))
    }

    async fn transform(&self, spec: &StreamSpec) -> Result<Arc<dyn Transform>> {
        let written = spec.transform.as_deref().unwrap_or_default();
        let settings = spec.settings.clone().unwrap_or_default();
        let (name, function) = match written.split_once('.') {
            Some(("builtin", name)) => {
                return builtin::load(name, &settings, &self.rules(spec)?).map_err(|cause| {
                    let next = cause.downcast_ref().map(|Advised { next, .. }| next.clone());
                    Error::invalid(cause).with(next)
                });
            }
            Some(parts) => parts,
            None if written.is_empty() => {
                return Err(Error::invalid("the stream has no transform yet; give it one"));
            }
            None => {
                let cause = format!("write the transform {written} as module.function");
                return Err(Error::advised(Error::Invalid, NextStep::list("module").after(cause)));
            }
        };
        let latest = self.modules.latest(name).await?;
        check_function(name, &latest.lock().unwrap(), function)?;
        Ok(Arc::new(Following {
            latest,
            function: function.into(),
            settings,
            limits: self.sandbox_limits(spec)?,
        }))
    }
}

fn check_function(name: &str, module: &Module, function: &str) -> Result<()> {
    if module.functions.iter().any(|known| known == function) {
        return Ok(());
    }
    Err(Error::NotFound(format!(
        "the module {name} has no function {function}. It has: {}",
        module.functions.join(", ")
    )))
}
