-- Each operator, on enough rows and files for every thread to get some. The results are small.
SELECT count(*), max(url), sum(size(tags)) FROM events WHERE amount > 10 AND url LIKE '%7%';
SELECT count(*) FROM (SELECT * FROM events LIMIT 50000);
SELECT kind, count(*), avg(amount), min(url), percentile(amount, 0.5), size(collect_set(day)) FROM events GROUP BY kind;
SELECT max(n) FROM (SELECT url, visitor, count(*) AS n FROM events GROUP BY ALL);
SELECT count(DISTINCT visitor), count(DISTINCT url) FROM events;
SELECT kind, day, count(DISTINCT visitor) FROM events GROUP BY ROLLUP (kind, day);

SELECT country, sum(amount) FROM events JOIN visitors USING (visitor) GROUP BY country;
SELECT count(*), count(country) FROM events FULL JOIN visitors ON events.visitor = visitors.visitor + 9000;
SELECT count(*) FROM events a JOIN events b ON a.url = b.url AND a.id < b.id;
SELECT count(*) FROM visitors WHERE visitor NOT IN (SELECT visitor FROM events WHERE kind = 1);
SELECT count(*) FROM visitors v WHERE EXISTS (SELECT 1 FROM events WHERE visitor = v.visitor AND amount > 90);
SELECT count(*) FROM bucketed a JOIN bucketed b ON a.visitor = b.visitor AND a.id > b.id;
SELECT count(*) FROM (SELECT visitor FROM events EXCEPT ALL SELECT visitor FROM visitors);
WITH daily AS (SELECT day, visitor, sum(amount) AS total FROM events GROUP BY ALL)
SELECT count(*) FROM daily a JOIN daily b ON a.visitor = b.visitor AND a.day = b.day + 1;

SELECT id FROM events ORDER BY amount DESC, url LIMIT 5;
SELECT id FROM events ORDER BY url, id LIMIT 5 OFFSET 60000;
SELECT max(running) FROM (SELECT sum(amount) OVER (PARTITION BY visitor ORDER BY id) AS running FROM events);
SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY visitor ORDER BY amount) AS place FROM events) WHERE place <= 2;
SELECT max(before) FROM (SELECT lag(url) OVER (ORDER BY id) AS before FROM events);

CACHE TABLE kept AS SELECT visitor, explode(tags) AS tag FROM events;
SELECT tag, count(*) FROM kept GROUP BY tag;
