//! Every operation, with the right that it takes. Cypher is in [`super::session`].

use super::access::Right::{Administer, Host, Operate, View};
use super::letters::{self, Choice, Letter, Listed, Page, Retried, Retry};
use super::logs::{self, LogLine};
use super::{
    Backlogs, Caller, Check, Checked, Connected, Connection, Identity, IssuedToken, Limit, Move,
    NewToken, PartitionStatus, Reading, Removed, Result, Rollback, Sample, Saving, Seek,
    StreamSpec, StreamStatus, StreamVersion, TenantChange, TenantStatus, TokenStatus, Trial, Tried,
    Usage, Watched,
};
use crate::catalog::{AuditEntry, ModuleVersion};
use crate::graph::Size;
use crate::toolchain::Script;

impl Caller {
    pub async fn identity(&self) -> Result<Identity> {
        self.read(View, "say who it is", async { Ok(self.describe()) }).await
    }

    pub async fn modules(&self) -> Result<Vec<ModuleVersion>> {
        self.read(View, "list modules", async { self.tenant.modules() }).await
    }

    /// At least one, and the latest first.
    pub async fn module_versions(&self, name: &str) -> Result<Vec<ModuleVersion>> {
        self.read(View, "list modules", async { self.tenant.module_versions(name) }).await
    }

    pub async fn module_script(&self, name: &str) -> Result<Option<Script>> {
        self.read(Operate, "read scripts", async { self.tenant.module_script(name) }).await
    }

    pub async fn try_transform(&self, trial: Trial) -> Result<Tried> {
        let stream = trial.stream.clone().unwrap_or_default();
        self.change(Operate, "test transform", &stream, self.tenant.try_transform(trial)).await
    }

    /// With the name of a `script`, which says its language, `content` is its text. That is not
    /// read before the check.
    pub async fn upload_module(
        &self,
        name: &str,
        script: Option<String>,
        content: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<ModuleVersion> {
        self.change(Operate, "upload module", name, async {
            self.tenant
                .upload_module(name, script, content.await?, &self.precondition, &self.abandoned)
                .await
        })
        .await
    }

    pub async fn roll_module_back(&self, name: &str) -> Result<ModuleVersion> {
        self.change(
            Operate,
            "roll back module",
            name,
            self.tenant.roll_module_back(name, &self.precondition),
        )
        .await
    }

    pub async fn remove_module(&self, name: &str) -> Result<()> {
        self.change(
            Operate,
            "remove module",
            name,
            self.tenant.remove_module(name, &self.precondition),
        )
        .await
    }

    pub async fn connections(&self) -> Result<Vec<(String, Connection)>> {
        self.read(View, "list connections", async { self.tenant.connections() }).await
    }

    pub async fn put_connection(&self, name: &str, connection: Connection) -> Result<()> {
        self.change(
            Administer,
            "save connection",
            name,
            self.tenant.put_connection(name, connection, &self.grant, &self.precondition),
        )
        .await
    }

    pub async fn remove_connection(&self, name: &str) -> Result<()> {
        self.change(
            Administer,
            "remove connection",
            name,
            self.tenant.remove_connection(name, &self.grant, &self.precondition),
        )
        .await
    }

    pub async fn streams(&self) -> Result<Vec<StreamStatus>> {
        self.read(View, "list streams", async { Ok(self.tenant.streams()) }).await
    }

    /// With `widely`, the operator gets those of every tenant.
    pub async fn watch_streams(&self, widely: bool) -> Result<Vec<Watched>> {
        let tenants = match widely && self.grant.right() == Host {
            true => self.service.all(),
            false => vec![self.tenant.clone()],
        };
        let watch =
            async { Ok(tenants.iter().flat_map(|tenant| tenant.watch_streams()).collect()) };
        self.read(View, "read metrics", watch).await
    }

    pub async fn stream(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", async { self.tenant.stream(name) }).await
    }

    pub async fn stream_with_advice(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", self.tenant.stream_with_advice(name)).await
    }

    pub async fn show_stream(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", self.tenant.show_stream(name)).await
    }

    pub async fn stream_logs(&self, name: &str, after: u64) -> Result<Vec<LogLine>> {
        let lines =
            async { self.tenant.slot(name).map(|_| logs::lines(&self.tenant.name, name, after)) };
        self.read(View, "read logs", lines).await
    }

    /// With its revision.
    pub async fn stream_definition(&self, name: &str) -> Result<(StreamSpec, String)> {
        let read = async {
            let spec = self.tenant.slot(name)?.spec();
            let revision = self.tenant.catalog.revision(&spec);
            Ok((spec.masked(), revision))
        };
        self.read(View, "show stream", read).await
    }

    pub async fn stream_history(&self, name: &str) -> Result<Vec<StreamVersion>> {
        let read = async { Ok(self.tenant.history(&*self.tenant.slot(name)?)?.0) };
        self.read(View, "show stream", read).await
    }

    pub async fn roll_stream_back(&self, name: &str, rollback: Rollback) -> Result<()> {
        let roll = self.tenant.roll_stream_back(name, rollback, &self.grant, &self.precondition);
        self.change(Operate, "roll back stream", name, roll).await
    }

    pub async fn stream_readings(&self, name: &str) -> Result<Vec<Reading>> {
        self.read(View, "show stream", async { Ok(self.tenant.slot(name)?.readings.all()) }).await
    }

    pub async fn lags(&self) -> Result<Backlogs> {
        self.read(View, "list streams", async { Ok(self.tenant.lags().await) }).await
    }

    pub async fn letter_counts(&self) -> Result<Backlogs> {
        self.read(View, "list dead letters", async { Ok(self.tenant.letter_counts().await) }).await
    }

    pub async fn graph_size(&self, stream: &str) -> Result<Size> {
        self.read(View, "read the graph", self.tenant.graph_size(stream)).await
    }

    pub async fn offered_topics(&self, stream: &str) -> Result<Vec<String>> {
        self.read(Operate, "list topics", self.tenant.offered_topics(stream)).await
    }

    pub async fn samples(&self, stream: &str, topics: Option<Vec<String>>) -> Result<Vec<Sample>> {
        self.read(Operate, "read messages", self.tenant.samples(stream, topics)).await
    }

    pub async fn connect_stream(&self, name: &str) -> Result<Connected> {
        let connect = self.tenant.connect_stream(name, &self.grant);
        self.change(Operate, "connect stream", name, connect).await
    }

    pub async fn create_indexes(&self, stream: &str) -> Result<Vec<String>> {
        self.change(Operate, "create indexes", stream, self.tenant.create_indexes(stream)).await
    }

    pub async fn save_stream(&self, name: &str, spec: StreamSpec, saving: Saving) -> Result<()> {
        let action = if self.tenant.slot(name).is_ok() { "alter stream" } else { "create stream" };
        let connections =
            Vec::from_iter(spec.new_connections.iter().flatten().map(|it| it.0.clone()));
        let save = self.tenant.save_stream(name, spec, saving, &self.grant, &self.precondition);
        let result = self.change(Operate, action, name, save).await;
        connections.iter().for_each(|name| self.note("save connection", name, &result));
        result
    }

    pub async fn adopt_stream(&self, name: &str) -> Result<()> {
        self.change(Operate, "adopt stream", name, self.tenant.adopt_stream(name, &self.grant))
            .await
    }

    pub async fn drop_stream(&self, name: &str) -> Result<()> {
        self.change(Operate, "drop stream", name, self.tenant.drop_stream(name, &self.precondition))
            .await
    }

    pub async fn start_stream(&self, name: &str, limit: Limit) -> Result<()> {
        self.change(Operate, "start stream", name, self.tenant.start_stream(name, limit)).await
    }

    pub async fn stop_stream(&self, name: &str) -> Result<()> {
        self.change(Operate, "stop stream", name, self.tenant.stop_stream(name)).await
    }

    pub async fn set_all_running(&self, running: bool) -> Result<()> {
        let action = if running { "start all streams" } else { "stop all streams" };
        self.change(Operate, action, "", self.tenant.set_all_running(running)).await
    }

    /// It runs the transform, and fixes the stream's first position.
    pub async fn check_stream(&self, name: &str, check: Check) -> Result<Checked> {
        self.change(Operate, "check stream", name, self.tenant.check_stream(name, check)).await
    }

    pub async fn seek_stream(
        &self,
        name: &str,
        seek: &Seek,
        only_stopped: bool,
    ) -> Result<Vec<PartitionStatus>> {
        self.change(Operate, "seek stream", name, self.tenant.seek_stream(name, seek, only_stopped))
            .await
    }

    pub async fn preview_seek(&self, name: &str, seek: &Seek) -> Result<Vec<Move>> {
        self.read(Operate, "seek stream", self.tenant.preview_seek(name, seek)).await
    }

    pub async fn skip_message(&self, stream: &str) -> Result<Vec<Letter>> {
        self.change(Operate, "skip message", stream, self.tenant.skip_message(stream)).await
    }

    pub async fn list_letters(&self, stream: &str, page: Page) -> Result<Listed> {
        let list = async { letters::list(&mut self.tenant.store(stream).await?, page).await };
        self.read(View, "list dead letters", list).await
    }

    pub async fn show_letter(&self, stream: &str, id: String) -> Result<Vec<Letter>> {
        let show = async { letters::show(&mut self.tenant.store(stream).await?, id).await };
        self.read(View, "show dead letters", show).await
    }

    pub async fn retry_letters(&self, stream: &str, retry: Retry) -> Result<Retried> {
        self.change(Operate, "retry dead letters", stream, self.tenant.retry_letters(stream, retry))
            .await
    }

    pub async fn drop_letters(&self, stream: &str, choice: Choice) -> Result<usize> {
        let drop = async { letters::drop(&mut self.tenant.store(stream).await?, choice).await };
        self.change(Operate, "drop dead letters", stream, drop).await
    }

    pub async fn usage(&self) -> Result<Usage> {
        self.read(View, "read usage", async { self.tenant.usage() }).await
    }

    pub async fn tokens(&self) -> Result<Vec<TokenStatus>> {
        let tenants =
            if self.tenant.is_hosted() { vec![self.tenant.clone()] } else { self.service.all() };
        self.read(Administer, "list tokens", async { Ok(self.tenant.tokens(&tenants)) }).await
    }

    pub async fn create_token(&self, name: &str, token: NewToken) -> Result<IssuedToken> {
        self.change(Administer, "create token", name, self.tenant.create_token(name, token)).await
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        self.change(Administer, "revoke token", name, self.tenant.revoke_token(name)).await
    }

    pub async fn audit(&self, count: u32) -> Result<Vec<AuditEntry>> {
        self.read(Administer, "read the audit log", async { Ok(self.tenant.catalog.audit(count)?) })
            .await
    }

    pub async fn tenants(&self) -> Result<Vec<TenantStatus>> {
        self.read(Host, "list tenants", async { self.service.tenants() }).await
    }

    pub async fn show_tenant(&self, name: &str) -> Result<TenantStatus> {
        self.read(Host, "show tenant", async { self.service.tenant(name)?.describe() }).await
    }

    pub async fn create_tenant(&self, name: &str, settings: TenantChange) -> Result<TenantStatus> {
        self.visit(None)?
            .change(Host, "create tenant", name, self.service.create_tenant(name, settings))
            .await
    }

    pub async fn alter_tenant(&self, name: &str, settings: TenantChange) -> Result<TenantStatus> {
        self.visit(None)?
            .change(
                Host,
                "alter tenant",
                name,
                self.service.alter_tenant(name, settings, &self.precondition),
            )
            .await
    }

    pub async fn preview_tenant(&self, name: &str, settings: TenantChange) -> Result<Vec<String>> {
        self.read(Host, "alter tenant", self.service.preview_tenant(name, settings)).await
    }

    pub async fn remove_tenant(&self, name: &str) -> Result<Removed> {
        self.visit(None)?
            .change(
                Host,
                "remove tenant",
                name,
                self.service.remove_tenant(name, &self.precondition),
            )
            .await
    }

    pub async fn rotate_key(&self) -> Result<()> {
        self.visit(None)?.change(Host, "rotate the key", "", self.service.rotate_key()).await
    }
}
