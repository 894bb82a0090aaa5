<?xml version="1.0" encoding="UTF-8"?>
<!--
  A sample configuration for pmdafabric, with every setting at its default. Copy it to
  $PCP_SYSCONF_DIR/fabric/fabric.xml and keep only what you change.

  Check it:  $PCP_PMDAS_DIR/fabric/pmdafabric -C -c fabric.xml
  Apply it:  pmstore fabric.control.reload 1
-->
<Fabric>
  <Pm>
    <!-- Seconds from one sweep to the next. The option -t overrides it. -->
    <SweepInterval>10</SweepInterval>
    <!-- Sweeps kept in memory. -->
    <TotalImages>30</TotalImages>
    <!-- Seconds that a port that went down stays listed. -->
    <PortExpiry>604800</PortExpiry>
    <!-- Times that a request is sent before its port counts as silent. -->
    <MaxAttempts>4</MaxAttempts>
    <!-- Milliseconds that the first attempt waits. Each retry doubles it. -->
    <MinRespTimeout>35</MinRespTimeout>
    <!-- Milliseconds that an attempt waits at most. Not below MinRespTimeout. -->
    <RespTimeout>250</RespTimeout>
    <!-- Requests in flight in all. -->
    <MaxOutstanding>64</MaxOutstanding>
    <!-- Requests in flight to one device. -->
    <PmaBatchSize>2</PmaBatchSize>
    <!-- Read the ports of adapters as well as those of switches. -->
    <ProcessHFICounters>true</ProcessHFICounters>
    <!-- Start with the costly set vl enabled. -->
    <ProcessVLCounters>false</ProcessVLCounters>
    <!-- Start with the costly set detail enabled. -->
    <ProcessErrorDetails>false</ProcessErrorDetails>
    <!-- Start with the costly set fec enabled. -->
    <ProcessFECCounters>false</ProcessFECCounters>
    <!-- Seconds that a local user's fetch turns a costly set on for. 0 is never. -->
    <AutoEnable>120</AutoEnable>
    <!-- Clear a narrow counter in the device once it is this many eighths full. 0 is never. -->
    <ErrorClear>0</ErrorClear>
    <!-- Holds in all. -->
    <FreezeFrameImages>16</FreezeFrameImages>
    <!-- Seconds that a hold lasts unless its owner reads or renews it. -->
    <FreezeFrameLease>3600</FreezeFrameLease>
    <!-- Holds for each user who is not an administrator. -->
    <MaxHoldsPerUser>4</MaxHoldsPerUser>
    <!-- Named queries in all. -->
    <MaxQueries>64</MaxQueries>
    <!-- Named queries for each user who is not an administrator. -->
    <MaxQueriesPerUser>8</MaxQueriesPerUser>
    <!-- Rows in each focus list. -->
    <FocusRanks>20</FocusRanks>
    <!-- Seconds that scores scale their counts of events to. -->
    <ScorePeriod>10</ScorePeriod>

    <!-- The score at which a port enters a category's worst bucket. -->
    <Thresholds>
      <Integrity>100</Integrity>
      <Congestion>100</Congestion>
      <SmaCongestion>100</SmaCongestion>
      <Bubble>100</Bubble>
      <Security>10</Security>
      <Routing>100</Routing>
    </Thresholds>

    <!-- What each input adds to the integrity score. 0 leaves it out. -->
    <IntegrityWeights>
      <LocalLinkIntegrityErrors>0</LocalLinkIntegrityErrors>
      <RcvErrors>100</RcvErrors>
      <ExcessiveBufferOverruns>100</ExcessiveBufferOverruns>
      <LinkErrorRecovery>0</LinkErrorRecovery>
      <LinkDowned>25</LinkDowned>
      <UncorrectableErrors>100</UncorrectableErrors>
      <FMConfigErrors>100</FMConfigErrors>
      <LinkQualityIndicator>40</LinkQualityIndicator>
      <LinkWidthDowngrade>100</LinkWidthDowngrade>
      <SymbolErrors>10</SymbolErrors>
    </IntegrityWeights>

    <!-- What each input adds to the congestion score. XmitStallPct is points for each percent of time stalled. -->
    <CongestionWeights>
      <XmitWaitPct>0</XmitWaitPct>
      <CongDiscards>100</CongDiscards>
      <RcvFECNPct>5</RcvFECNPct>
      <RcvBECNPct>1</RcvBECNPct>
      <XmitTimeCongPct>25</XmitTimeCongPct>
      <MarkFECNPct>25</MarkFECNPct>
      <XmitStallPct>10</XmitStallPct>
    </CongestionWeights>

    <!-- Images on disk: each sweep, then one a minute, then one an hour, until so many hours old. -->
    <ShortTermHistory>
      <Enable>1</Enable>
      <EverySweepHistory>1</EverySweepHistory>
      <EveryMinuteHistory>24</EveryMinuteHistory>
      <TotalHistory>744</TotalHistory>
      <!-- In MiB. It wins over the above, and costs resolution before span. -->
      <MaxDiskSpace>2048</MaxDiskSpace>
    </ShortTermHistory>
  </Pm>

  <!-- The subnet manager, which runs only with "-m manage". -->
  <Sm>
    <Priority>0</Priority>
    <!-- Seconds between looks for changes whose traps were lost. -->
    <SweepInterval>2</SweepInterval>
    <SubnetPrefix>0xfe80000000000000</SubnetPrefix>
    <SMKey>0x1</SMKey>
    <SAKey>0x1</SAKey>
    <!-- For ports that <Subnet> gives an M_Key. -->
    <MKeyProtection>2</MKeyProtection>
    <MKeyLease>60</MKeyLease>
    <Guid2Lid>/var/cache/opensm/guid2lid</Guid2Lid>
    <!--
    <Partitions>/etc/opensm/partitions.conf</Partitions>
    <SLToVL>0,1,2,3,0,1,2,3</SLToVL>
    -->
  </Sm>

  <!-- The subnet's name, as a group and as a label. -->
  <Subnet Name="ib0">
    <!-- The local ports to choose from, and never to use. By default the first active one is taken. -->
    <!--
    <Ports>mlx5_0:1 mlx5_1</Ports>
    <ExcludePorts>mlx5_bond*</ExcludePorts>
    -->
    <!-- Needed only where reads are protected (M_Key level 2 or 3). Make this file root-only if it has a key. -->
    <!--
    <MKey>0x0123456789abcdef</MKey>
    <MKeyFile>/var/cache/opensm/guid2mkey</MKeyFile>
    <NeighborsFile>/var/cache/opensm/neighbors</NeighborsFile>
    -->
  </Subnet>

  <!-- Names for partitions, and the service level that their traffic uses (0 by default). -->
  <!--
  <VirtualFabric Name="storage" PKey="0x8012" SL="1"/>
  -->

  <!-- Groups besides All, HFIs, SWs and the subnet. Each holds every port that any of its rules chooses. -->
  <!--
  <Group Name="gpu">
    <Hosts>gpu[001-064,100]</Hosts>
    <NodeDesc>dgx*</NodeDesc>
  </Group>
  <Group Name="watched">
    <NodeDesc>leaf[01-16]:[33-40]</NodeDesc>
    <NodeType>router</NodeType>
    <NodeGUID>0x0002c90400000010</NodeGUID>
    <PortGUID>0x0002c90300000021</PortGUID>
    <SystemImageGUID>0x0002c90400000100</SystemImageGUID>
    <IncludeGroup>gpu</IncludeGroup>
  </Group>
  -->

  <!-- Names to show in place of the nodes' own descriptions. -->
  <!-- <NodeNameMap>/etc/rdma/ib-node-name-map</NodeNameMap> -->

  <!-- The server for opapaquery and paquery. Without Listen it has only its Unix socket. -->
  <Fe>
    <!-- Without certificates, only a loopback address. make-certificates makes the files. -->
    <!--
    <Listen>0.0.0.0:3245</Listen>
    <Certificate>tls/server.pem</Certificate>
    <PrivateKey>tls/server.key</PrivateKey>
    <CaCertificate>tls/ca.pem</CaCertificate>
    <Crl>tls/crl.pem</Crl>
    <Administrator>CN=admin</Administrator>
    -->
    <!-- Seconds that a client may stay silent, or take to read a reply. -->
    <IdleTimeout>300</IdleTimeout>
    <!-- Seconds that a request or a TLS handshake may take to arrive. -->
    <FrameTimeout>10</FrameTimeout>
  </Fe>

  <!-- Who besides root may use every control. -->
  <Administrators>
    <!-- <User>1000</User> -->
    <!-- <UnixGroup>adm</UnixGroup> -->
  </Administrators>
</Fabric>
