CREATE TABLE types AS
SELECT true AS flag, -128Y AS tiny, 32767S AS small, -2147483648 AS whole, 9223372036854775807L AS big,
       1.5F AS single, double('NaN') AS nan, 12.34BD AS money, 12345678901234567890123456.789BD AS wide,
       'naïve 日本' AS text, X'00FF' AS bytes, DATE '0001-01-01' AS day,
       TIMESTAMP '2026-01-31 08:00:00.123456Z' AS instant, TIMESTAMP_NTZ '1969-12-31 23:59:59' AS clock,
       array(1, NULL, 3) AS list, map('k', array('v')) AS pairs, named_struct('a', 1, 'b', string(NULL)) AS record;

-- Partitions with escaped names, buckets, a sort order, Bloom filters and a checkpoint.
CREATE DATABASE shop COMMENT 'The shop';
CREATE TABLE shop.orders (id BIGINT NOT NULL, region STRING, twice BIGINT GENERATED ALWAYS AS (id * 2),
                          CONSTRAINT positive CHECK (id >= 0))
PARTITIONED BY (region) CLUSTERED BY (id) SORTED BY (id) INTO 2 BUCKETS COMMENT 'Orders'
TBLPROPERTIES ('tarn.bloomFilterColumns' = 'id', 'delta.checkpointInterval' = '2');
INSERT INTO shop.orders (id, region) SELECT id, elt(int(id % 2) + 1, 'a/b c%', NULL) FROM range(100);
INSERT INTO shop.orders (id, region) SELECT id, 'é' FROM range(100, 120);
DELETE FROM shop.orders WHERE id = 110;

-- Deletion vectors, change files, commit times and a V2 checkpoint.
CREATE TABLE changes TBLPROPERTIES (
  'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true',
  'delta.enableInCommitTimestamps' = 'true', 'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '2')
AS SELECT id, 0 AS n FROM range(50);
DELETE FROM changes WHERE id % 10 = 0;
UPDATE changes SET n = 1 WHERE id = 1;
MERGE INTO changes USING (VALUES (2), (50)) AS s (id) ON changes.id = s.id
WHEN MATCHED THEN UPDATE SET n = 2 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, 3);

-- Column mapping, a widened type, and a table that was renamed.
CREATE TABLE draft (a INT, b STRING, c INT)
TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true');
INSERT INTO draft VALUES (1, 'x', 5);
ALTER TABLE draft RENAME COLUMN b TO `the name`;
ALTER TABLE draft DROP COLUMN c;
ALTER TABLE draft ADD COLUMN c INT;
ALTER TABLE draft ALTER COLUMN a TYPE BIGINT;
INSERT INTO draft VALUES (5000000000, 'y', 6);
ALTER TABLE draft RENAME TO mapped;

-- A file large enough for sketches, a Z-order, and the counts of ANALYZE.
CREATE TABLE grid TBLPROPERTIES ('delta.parquet.compression.codec' = 'zstd')
AS SELECT id DIV 100 AS x, id % 100 AS y FROM range(10000);
OPTIMIZE grid ZORDER BY (x, y);
ANALYZE TABLE grid COMPUTE STATISTICS FOR COLUMNS x;

-- Every codec, in a table that was dropped and created again, and then restored.
CREATE TABLE codecs AS SELECT 'dropped' AS name;
DROP TABLE codecs;
CREATE TABLE codecs AS SELECT 'snappy' AS name;
SET spark.sql.parquet.compression.codec = gzip;
INSERT INTO codecs VALUES ('gzip');
SET spark.sql.parquet.compression.codec = lz4_raw;
INSERT INTO codecs VALUES ('lz4_raw');
SET spark.sql.parquet.compression.codec = brotli;
INSERT INTO codecs VALUES ('brotli');
SET spark.sql.parquet.compression.codec = uncompressed;
INSERT INTO codecs VALUES ('uncompressed');
TRUNCATE TABLE codecs;
RESTORE codecs TO VERSION AS OF 4;

-- Every encoding, over several pages, with columns mapped by id.
CREATE TABLE encodings TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.parquet.compression.codec' = 'zstd')
AS SELECT id AS rising, 'k' || id % 3 AS few, repeat('x', int(id % 4)) || id AS many, double(id) AS real FROM range(25000);

CREATE TABLE hive (n INT) PARTITIONED BY (p INT) STORED AS PARQUET;
INSERT INTO hive VALUES (1, 1), (2, 2);

CREATE VIEW shop.regions (name, orders) AS SELECT region, count(*) FROM shop.orders GROUP BY region;
