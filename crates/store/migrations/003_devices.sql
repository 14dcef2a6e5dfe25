-- `rights` is a Rights. A device that was paired before there were any had full control. `push` is a PushSubscription.
ALTER TABLE devices ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE devices ADD COLUMN rights INTEGER NOT NULL DEFAULT 3;
ALTER TABLE devices ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN push BLOB;
ALTER TABLE devices ADD COLUMN push_error TEXT NOT NULL DEFAULT '';
UPDATE devices SET used_at = paired_at;
