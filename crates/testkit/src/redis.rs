//! A real Redis, from `redis-server` on the PATH.

use std::process::Command;

use tempfile::TempDir;

use crate::process::{Daemon, eventually, free_port};

pub const PASSWORD: &str = "redis-canary";

pub struct Redis {
    pub daemon: Daemon,
    folder: TempDir,
}

impl Redis {
    /// With a password and an append-only file, and then these lines of configuration.
    pub fn start(lines: &str) -> Self {
        let persistent = "save \"\"\nappendonly yes\nrepl-diskless-sync-delay 0";
        Self::configured(
            |port| format!("port {port}\nrequirepass {PASSWORD}\nmasterauth {PASSWORD}\n{persistent}\n{lines}"),
            &[],
        )
    }

    /// One that evicts and does not persist.
    pub fn cache() -> Self {
        Self::start("appendonly no\nmaxmemory 500mb\nmaxmemory-policy allkeys-lru")
    }

    /// `configuration` is given the port.
    pub fn configured(configuration: impl FnOnce(u16) -> String, flags: &[&str]) -> Self {
        let folder = TempDir::new().expect("there is a scratch folder");
        let port = free_port();
        let file = folder.path().join("redis.conf");
        std::fs::write(&file, format!("bind 127.0.0.1\n{}\n", configuration(port))).expect("the folder is writable");
        let mut command = Command::new("redis-server");
        command.arg(file).args(flags).current_dir(&folder);
        Self { daemon: Daemon::start(command, port, folder.path().join("redis.log")), folder }
    }

    pub fn replica(&self) -> Self {
        let replica = Self::start(&format!("replicaof 127.0.0.1 {}", self.daemon.port));
        eventually("the replica is in step", || self.ask(&["INFO", "replication"]).contains("state=online"));
        replica
    }

    /// One that watches this Redis as `primary`, and knows its replica.
    pub fn sentinel(&self) -> Self {
        let watch = format!(
            "sentinel monitor primary 127.0.0.1 {} 1\nsentinel auth-pass primary {PASSWORD}\n\
             sentinel down-after-milliseconds primary 2000\nsentinel failover-timeout primary 5000",
            self.daemon.port
        );
        let sentinel =
            Self::configured(|port| format!("port {port}\nrequirepass {PASSWORD}\n{watch}"), &["--sentinel"]);
        eventually("Sentinel knows the replica", || {
            sentinel.ask(&["SENTINEL", "REPLICAS", "primary"]).contains("\nok\n")
        });
        sentinel
    }

    pub fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.daemon.port)
    }

    pub fn ask(&self, command: &[&str]) -> String {
        let mut client = Command::new("redis-cli");
        client.env("REDISCLI_AUTH", PASSWORD).args(["-p", &self.daemon.port.to_string()]).args(command);
        String::from_utf8_lossy(&client.output().expect("redis-cli is installed").stdout).into_owned()
    }

    /// With the data of a backup, or with none.
    pub fn restart_from(&mut self, backup: Option<&[u8]>) {
        self.daemon.kill();
        std::fs::remove_dir_all(self.folder.path().join("appendonlydir")).expect("it had an append-only file");
        if let Some(backup) = backup {
            std::fs::write(self.folder.path().join("appendonly.aof"), backup).expect("the folder is writable");
        }
        self.daemon.restart();
        eventually("Redis has loaded its data", || self.ask(&["PING"]).contains("PONG"));
    }
}
