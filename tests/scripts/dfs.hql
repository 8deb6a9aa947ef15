-- The file commands.
--$ printf '1\n2\n' > numbers.txt
dfs -mkdir -p ${here}/a/b;
dfs -put ${here}/numbers.txt ${here}/a/b;
dfs -put ${here}/numbers.txt ${here}/a/b;
--! already exists
dfs -put -f ${here}/numbers.txt ${here}/a/b;
dfs -cp ${here}/a ${here}/copy;
dfs -mv ${here}/copy/b/numbers.txt ${here}/copy/b/moved.txt;
dfs -touchz ${here}/copy/b/empty;
dfs -cat ${here}/copy/*/*;
--> 1
--> 2
dfs -ls ${here}/copy/b;
--~ Found 2 items
--~ moved.txt
dfs -count ${here}/copy;
--~ 2            2                  4
dfs -du -s ${here}/a;
--~ 4  4
CREATE EXTERNAL TABLE t (n INT) LOCATION '${here}/a/b';
SELECT sum(n) FROM t;
--> 3
dfs -rm ${here}/a;
--! is a folder
dfs -rmdir ${here}/a;
--! not an empty folder
dfs -rm -r ${here}/warehouse;
--! refusing
dfs -rm -r -f ${here}/a ${here}/missing;
dfs -test -e ${here}/a;
--! no such file
dfs -setrep 3 ${here}/copy;
--! not supported
