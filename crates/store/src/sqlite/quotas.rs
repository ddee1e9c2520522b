//! The same rules as `redis/quotas.lua`, and held to them by a differential test.

use std::time::Duration;

use async_trait::async_trait;
use tiara_core::{Limits, Usage, Window};

use super::SqliteStore;
use super::database::Sql;
use super::journals::{held, spend};
use crate::quotas::{LONGEST_RETRY, PLACE_KEPT, SHORT_RETRY};
use crate::{
    Lock, Obstacle, PERMIT_LIFETIME, PermitAnswer, PermitRequest, Quotas, RateLimitState, StoreResult, millis,
};

fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}

fn permits_after(sql: &Sql, rate_limit: &str, moment: i64) -> StoreResult<u32> {
    Ok(sql.value("SELECT count(*) FROM permits WHERE gate = ? AND moment > ?", (rate_limit, moment))?.unwrap_or(0))
}

fn paused(sql: &Sql, rate_limit: &str, now: i64) -> StoreResult<Duration> {
    Ok(duration(sql.value("SELECT paused_until FROM gates WHERE name = ?", [rate_limit])?.unwrap_or(0) - now))
}

fn is_free(sql: &Sql, lock: &Lock, now: i64) -> StoreResult<bool> {
    let query = "SELECT 1 FROM locks WHERE name = ? AND holder != ? AND until > ?";
    Ok(sql.value::<bool>(query, (&lock.name, &lock.holder, now))?.is_none())
}

fn set_lock(sql: &Sql, lock: &Lock, now: i64) -> StoreResult<()> {
    sql.run("REPLACE INTO locks VALUES (?, ?, ?)", (&lock.name, &lock.holder, now + millis(lock.ttl))).map(drop)
}

/// Where the asker stands among the tenants who want this rate limit.
struct Standing {
    virtual_time: f64,
    /// Permits owed to tenants who are behind the asker.
    owed: u32,
    /// Those of them who are waiting for a place in flight.
    ahead: u32,
    /// How long room is still kept for those of them who were just served.
    kept_for: Option<Duration>,
}

fn standing(sql: &Sql, ask: &PermitRequest, now: i64) -> StoreResult<Standing> {
    sql.run("DELETE FROM places WHERE gate = ? AND until <= ?", (&ask.rate_limit, now))?;
    let places: Vec<(String, f64, u32, i64, String)> =
        sql.all("SELECT tenant, virtual_time, weight, until, waits_for FROM places WHERE gate = ?", [&ask.rate_limit])?;
    let (own, others): (Vec<_>, Vec<_>) = places.iter().partition(|place| place.0 == ask.tenant);
    let weights = f64::from(ask.weight + others.iter().map(|place| place.2).sum::<u32>());
    let paces = ask
        .limits
        .quota
        .0
        .iter()
        .map(|window| (millis(window.period) as f64 / f64::from(window.requests), window.requests));
    let (pace, requests) = paces.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    // A tenant that asks for less than its share saves up no more than about one window of it.
    let floor = places.iter().map(|place| place.1).fold(0., f64::max) - f64::from(requests) / weights - 2.;
    // A newcomer starts level with the tenant furthest behind: time away earns nothing.
    let start = own.first().map(|place| place.1).or(others.iter().map(|place| place.1).reduce(f64::min));
    let mut standing = Standing { virtual_time: start.unwrap_or(0.).max(floor), owed: 0, ahead: 0, kept_for: None };
    for (_, time, weight, until, waits_for) in others {
        let lag = (standing.virtual_time - time.max(floor)) * f64::from(*weight);
        // One that was served must be back by the time its share would serve it again.
        let due = until - millis(PLACE_KEPT) + (pace * weights / f64::from(*weight)) as i64;
        if lag > 1e-6 && (!waits_for.is_empty() || due > now) {
            standing.owed += (lag - 1e-6).ceil() as u32;
            standing.ahead += u32::from(waits_for == "slot");
            standing.kept_for = standing.kept_for.max(waits_for.is_empty().then(|| duration(due - now)));
        }
    }
    Ok(standing)
}

/// How long until the window has room for the asker and for all that is `owed`.
fn wait_for_room(sql: &Sql, rate_limit: &str, window: Window, owed: u32, now: i64) -> StoreResult<Option<Duration>> {
    let laps = owed / window.requests;
    let query = "SELECT moment FROM permits WHERE gate = ? AND moment > ? ORDER BY moment DESC LIMIT 1 OFFSET ?";
    let must_leave = window.requests - 1 - owed % window.requests;
    let moment: Option<i64> = sql.value(query, (rate_limit, now - millis(window.period), must_leave))?;
    // A request in flight may be answered at any moment.
    let wait = moment.map(|moment| duration(moment.min(now) + millis(window.period) - now));
    Ok((wait.is_some() || laps > 0).then(|| wait.unwrap_or_default() + window.period.saturating_mul(laps)))
}

fn obstacle(sql: &Sql, ask: &PermitRequest, standing: &Standing, now: i64) -> StoreResult<Option<PermitAnswer>> {
    let wait = |obstacle, retry: Duration, estimate| {
        Ok(Some(PermitAnswer::Wait { obstacle, retry: retry.min(LONGEST_RETRY), estimate }))
    };
    let pause = paused(sql, &ask.rate_limit, now)?;
    if !pause.is_zero() {
        return wait(Obstacle::Paused, pause, pause);
    }
    let longest = |owed| -> StoreResult<_> {
        let waits = ask.limits.quota.0.iter().map(|window| wait_for_room(sql, &ask.rate_limit, *window, owed, now));
        Ok(waits.collect::<StoreResult<Vec<_>>>()?.into_iter().flatten().max())
    };
    if let Some(estimate) = longest(standing.owed)? {
        // Room that is kept for others falls to the asker if they stay away, so look again soon after there is any.
        let soon = (SHORT_RETRY * standing.owed.min(300)).min(standing.kept_for.unwrap_or(Duration::MAX));
        let retry = estimate.min(longest(0)?.unwrap_or_default() + soon);
        return wait(Obstacle::Quota, retry, estimate);
    }
    if let Some(slots) = ask.limits.concurrency
        && permits_after(sql, &ask.rate_limit, now)? + standing.ahead >= slots
    {
        let retry = SHORT_RETRY * (1 + standing.ahead);
        return wait(Obstacle::Concurrency, retry, retry);
    }
    Ok(None)
}

fn log_permit(sql: &Sql, ask: &PermitRequest, now: i64) -> StoreResult<()> {
    let period = ask.limits.quota.0.iter().map(|window| millis(window.period)).max().unwrap_or(0);
    let remember = "INSERT INTO gates (name, memory) VALUES (?1, ?2)
                    ON CONFLICT DO UPDATE SET memory = max(memory, ?2) RETURNING memory";
    let memory = sql.value(remember, (&ask.rate_limit, period))?.unwrap_or(period);
    sql.run("DELETE FROM permits WHERE gate = ? AND moment <= ?", (&ask.rate_limit, now - memory))?;
    sql.run("REPLACE INTO permits VALUES (?, ?, ?)", (&ask.rate_limit, &ask.permit, now + millis(PERMIT_LIFETIME)))
        .map(drop)
}

fn acquire(sql: &Sql, ask: &PermitRequest, now: i64) -> StoreResult<PermitAnswer> {
    let search = ask.charge.as_ref().map(|charge| held(sql, &charge.lease).map(|held| (charge, held))).transpose()?;
    let query = "SELECT 1 FROM permits WHERE gate = ? AND name = ? AND moment > ?";
    if sql.value::<bool>(query, (&ask.rate_limit, &ask.permit, now))?.is_some() {
        log_permit(sql, ask, now)?;
        return Ok(PermitAnswer::Granted);
    }
    if search.as_ref().is_some_and(|(charge, held)| held.calls >= charge.max_calls) {
        return Ok(PermitAnswer::BudgetSpent);
    }
    if let Some(lock) = &ask.lock
        && !is_free(sql, lock, now)?
    {
        return Ok(PermitAnswer::Locked);
    }
    let standing = standing(sql, ask, now)?;
    let answer = obstacle(sql, ask, &standing, now)?.unwrap_or(PermitAnswer::Granted);
    let (advance, away, waits_for) = match answer {
        PermitAnswer::Wait { obstacle: Obstacle::Concurrency, retry, .. } => (0., retry, "slot"),
        PermitAnswer::Wait { retry, .. } => (0., retry, "quota"),
        _ => (1. / f64::from(ask.weight), Duration::ZERO, ""),
    };
    let until = now + millis(away + PLACE_KEPT);
    let place = (&ask.rate_limit, &ask.tenant, standing.virtual_time + advance, ask.weight, until, waits_for);
    // Where nothing is limited, there is nothing to share.
    if ask.limits != Limits::default() {
        sql.run("REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?)", place)?;
    }
    if answer == PermitAnswer::Granted {
        log_permit(sql, ask, now)?;
        if let Some(lock) = &ask.lock {
            set_lock(sql, lock, now)?;
        }
        if let Some((charge, held)) = search {
            spend(sql, &charge.lease.search, &held.tenant, Usage { calls: 1, ..Usage::default() })?;
        }
    }
    Ok(answer)
}

#[async_trait]
impl Quotas for SqliteStore {
    async fn acquire(&self, ask: &PermitRequest) -> StoreResult<PermitAnswer> {
        let ask = ask.clone();
        self.write(move |sql, now| acquire(sql, &ask, now)).await
    }

    async fn hold(&self, rate_limit: &str, permit: &str, lifetime: Duration) -> StoreResult<()> {
        let rate_limit = rate_limit.to_owned();
        let permit = permit.to_owned();
        let query = "REPLACE INTO permits VALUES (?, ?, ?)";
        // The clock is cut to whole milliseconds, so the true moment may be up to one later.
        self.write(move |sql, now| sql.run(query, (rate_limit, permit, now + millis(lifetime) + 1)).map(drop)).await
    }

    async fn pause(&self, rate_limit: &str, duration: Duration) -> StoreResult<()> {
        let rate_limit = rate_limit.to_owned();
        let query = "INSERT INTO gates (name, paused_until) VALUES (?1, ?2)
                     ON CONFLICT DO UPDATE SET paused_until = max(paused_until, ?2)";
        self.write(move |sql, now| sql.run(query, (rate_limit, now + millis(duration))).map(drop)).await
    }

    async fn lock(&self, lock: &Lock) -> StoreResult<bool> {
        let lock = lock.clone();
        let take =
            move |sql: &Sql, now: i64| Ok(is_free(sql, &lock, now)? && set_lock(sql, &lock, now).map(|()| true)?);
        self.write(take).await
    }

    async fn inspect(&self, rate_limit: &str, limits: &Limits) -> StoreResult<RateLimitState> {
        let rate_limit = rate_limit.to_owned();
        let windows = limits.quota.0.clone();
        let inspect = move |sql: &Sql, now: i64| {
            let used = windows.iter().map(|window| permits_after(sql, &rate_limit, now - millis(window.period)));
            let query = "SELECT tenant FROM places WHERE gate = ? AND until > ? AND waits_for != ''
                         ORDER BY virtual_time, tenant";
            Ok(RateLimitState {
                used: used.collect::<StoreResult<_>>()?,
                queue: sql.column(query, (&rate_limit, now))?,
                paused: paused(sql, &rate_limit, now)?,
            })
        };
        self.read(inspect).await
    }
}
