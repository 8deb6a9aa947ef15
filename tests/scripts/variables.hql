-- Variables, comments and quoted semicolons.
SET hivevar:stage=dev;
SET hivevar:db_dev=scratch;
SET batch=7;
SELECT '${db_${stage}}', ${hiveconf:batch} + 1, '${missing}', 'a;b' /* c;d */;
--> scratch	8	${missing}	a;b
SET hive.variable.substitute=false;
SELECT '${stage}';
--> ${stage}
!echo from the shell;
--> from the shell
!exit 3;
--! exit status: 3
ADD JAR /opt/hive/lib/hive-hcatalog-core.jar;
