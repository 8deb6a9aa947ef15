//! The error codes that Hive gives to semantic errors.

use skep_types::Error;

#[derive(Clone, Copy)]
pub(crate) enum Code {
    UnknownTable = 10001,
    UnknownColumn = 10002,
    UnknownName = 10004,
    AmbiguousColumn = 10007,
    AmbiguousTableAlias = 10008,
    UnknownTableAlias = 10009,
    UnknownFunction = 10011,
    WrongArguments = 10014,
    ArgumentCount = 10015,
    ArgumentType = 10016,
    NotGrouped = 10025,
    BadNumber = 10029,
    ArrayIndexType = 10030,
    MapIndexType = 10032,
    NotACollection = 10033,
    DuplicateColumn = 10036,
    NotAStruct = 10042,
    TargetMismatch = 10044,
    ClusterWithDistribute = 10046,
    OrderWithDistribute = 10047,
    ClusterWithSort = 10048,
    OrderWithSort = 10049,
    ClusterWithOrder = 10050,
    NoPartitionFilter = 10056,
    NotBucketed = 10060,
    BucketOutOfRange = 10061,
    TableFunctionNotAlone = 10075,
    TableFunctionGrouped = 10077,
    TableFunctionAliases = 10083,
    TargetRepeated = 10087,
    SeveralAliases = 10088,
    ViewColumnCount = 10089,
    WriteToView = 10090,
    DynamicBeforeStatic = 10094,
    DynamicPartitionsOff = 10095,
    NoStaticPartition = 10096,
    UnknownPartitionColumn = 10098,
    ReservedPartitionValue = 10111,
    PartitionColumnsDiffer = 10125,
    DynamicIfNotExists = 10127,
    MisplacedAggregate = 10128,
    SetKeyNotGrouped = 10213,
    GroupPosition = 10220,
    OrderPosition = 10221,
    MissingOver = 10247,
    PartitionValueType = 10248,
    MisplacedSubquery = 10249,
    BadSubquery = 10250,
    VoidColumn = 10305,
    GroupingArgument = 10409,
    TooManyGroupingKeys = 10411,
    StructWidth = 10419,
    WithinGroupCount = 10422,
    CommonTableColumns = 10425,
    NullTreatment = 10426,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::semantic(message).with_code(self as u32)
    }
}
