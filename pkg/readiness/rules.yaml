# The rules that xosync ships, in the form that users write theirs: see docs/health.md.
# The last rule that covers a kind counts. Kinds that are not covered are left to the general rules.

# cert-manager keeps a certificate Ready while it renews it, and sets Issuing to False when an attempt has failed.
- group: cert-manager.io
  kinds: [Issuer, ClusterIssuer]
  failed: status.isFalse('Ready')
  ready: status.isTrue('Ready')
- group: cert-manager.io
  kinds: [Certificate]
  failed: >-
    status.isFalse('Ready') && !status.isTrue('Issuing') &&
    (status.reason('Issuing') == 'Failed' || status.reason('Ready').matches('Error|Failed|Expired'))
  ready: status.isTrue('Ready')
- group: cert-manager.io
  kinds: [CertificateRequest]
  failed: status.isTrue('Denied') || status.isTrue('InvalidRequest') || status.reason('Ready') in ['Failed', 'Denied']
  ready: status.isTrue('Ready')

# Sealed Secrets
- group: bitnami.com
  kinds: [SealedSecret]
  failed: status.isFalse('Synced')
  ready: status.isTrue('Synced')

# External Secrets. Old versions append to a ClusterExternalSecret's conditions, so only the last one is current.
- group: external-secrets.io
  failed: status.isFalse('Ready')
  ready: status.isTrue('Ready')
- group: external-secrets.io
  kinds: [ClusterExternalSecret]
  failed: >-
    status.conditions[size(status.conditions) - 1].type in ['NotReady', 'PartiallyReady'] || status.isFalse('Ready')
  ready: status.isTrue('Ready')
  message: "status.failedNamespaces[0].namespace + ': ' + status.failedNamespaces[0].reason"

# Flux sets Ready to Unknown while it works, and to False when an attempt has failed or must wait for a dependency.
- &flux
  group: source.toolkit.fluxcd.io
  failed: >-
    status.isTrue('Stalled') || status.isFalse('Ready') && status.reason('Ready') != 'Progressing' &&
    (status.reason('Ready') != 'DependencyNotReady' || status.reason('Reconciling') == 'ProgressingWithRetry')
  waiting: status.isTrue('Reconciling')
  ready: status.isTrue('Ready')
- {<<: *flux, group: kustomize.toolkit.fluxcd.io}
- {<<: *flux, group: helm.toolkit.fluxcd.io}
- {<<: *flux, group: image.toolkit.fluxcd.io}
- {<<: *flux, group: notification.toolkit.fluxcd.io}
- {<<: *flux, group: notification.toolkit.fluxcd.io, kinds: [Alert, Provider], status_optional: true}
# No controller looks at a repository of type oci.
- <<: *flux
  kinds: [HelmRepository]
  ready: status.isTrue('Ready') || spec.type == 'oci'

# Cluster API grades a false condition by its severity. From v1beta2 on, Available sums up a cluster.
- group: cluster.x-k8s.io
  kinds: [Cluster, Machine, MachinePool]
  failed: &clusterAPIFailed >-
    status.?phase.orValue('') == 'Failed' || has(status.failureReason) || has(status.failureMessage) ||
    status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' && c.severity == 'Error')
  waiting: status.isFalse('Ready') || status.isFalse('Available') || status.isTrue('RollingOut')
  ready: status.phase in ['Provisioned', 'Running', 'Scaling'] && (self.kind != 'Machine' || status.phase == 'Running')
- group: cluster.x-k8s.io
  kinds: [MachineDeployment]
  failed: *clusterAPIFailed
  waiting: status.isTrue('RollingOut') || status.updatedReplicas < spec.replicas
  ready: status.phase == 'Running'
- group: cluster.x-k8s.io
  kinds: [MachineHealthCheck]
  failed: status.isFalse('RemediationAllowed') || status.?currentHealthy.orValue(0) < status.expectedMachines
  ready: size(status) > 0
  message: >-
    string(status.?currentHealthy.orValue(0)) + ' of ' + string(status.expectedMachines) + ' machines are healthy'
- group: addons.cluster.x-k8s.io
  kinds: [ClusterResourceSet]
  failed: status.isFalse('ResourcesApplied')
  ready: status.isTrue('ResourcesApplied') || has(status.observedGeneration) && !has(status.conditions)
- {group: addons.cluster.x-k8s.io, kinds: [ClusterResourceSetBinding], status_optional: true}
- group: controlplane.cluster.x-k8s.io
  failed: *clusterAPIFailed
  waiting: >-
    status.isFalse('Ready') || status.isFalse('MachinesSpecUpToDate') || status.ready == false ||
    status.conditions.exists(c, c.status == 'True' && c.type.matches('(Creating|Updating|Upgrading|RollingOut)$'))
  ready: status.isTrue('Ready') || status.isTrue('Available') || status.ready
- group: controlplane.cluster.x-k8s.io
  kinds: [KubeadmControlPlaneTemplate, AWSManagedControlPlaneTemplate, RKE2ControlPlaneTemplate]
  status_optional: true

# Crossplane's packages. Installed is false while one is unpacked, and for a revision that is inactive.
- group: pkg.crossplane.io
  kinds: [Provider, Configuration, Function]
  failed: status.isFalse('Healthy') && status.reason('Healthy') != 'AwaitingVerification'
  ready: status.isTrue('Installed') && status.isTrue('Healthy')
- group: pkg.crossplane.io
  kinds: [ProviderRevision, ConfigurationRevision, FunctionRevision]
  failed: status.isFalse('Healthy') || status.isFalse('RevisionHealthy') || status.isFalse('RuntimeHealthy')
  ready: status.isTrue('Healthy') || status.isTrue('RevisionHealthy')
- {group: pkg.crossplane.io, kinds: [ControllerConfig, DeploymentRuntimeConfig, ImageConfig, Lock], status_optional: true}

# Elastic Cloud on Kubernetes. Yellow means that some replica shards have no node, which is for good with one node.
- group: elasticsearch.k8s.elastic.co
  kinds: [Elasticsearch]
  failed: status.phase == 'Invalid' || status.phase == 'Ready' && status.health == 'red'
  waiting: status.isFalse('ReconciliationComplete') || status.availableNodes < spec.nodeSets.map(s, s.count).sum()
  ready: >-
    status.phase == 'Ready' && (status.health == 'green' || status.health == 'yellow' && status.availableNodes == 1)
  message: >-
    'phase is ' + status.phase + ' and health is ' + status.health + ', with ' + string(status.availableNodes) + ' nodes'

# The Gateway API. The reason Pending means that no controller has decided yet.
- group: gateway.networking.k8s.io
  kinds: [GatewayClass]
  failed: status.isFalse('Accepted') && !(status.reason('Accepted') in ['Pending', 'Waiting'])
  ready: status.isTrue('Accepted')
- group: gateway.networking.k8s.io
  kinds: [Gateway, ListenerSet]
  failed: >-
    ([status] + status.?listeners.orValue([])).exists(s,
      s.isFalse('Accepted') && s.reason('Accepted') != 'Pending' || s.isFalse('ResolvedRefs') ||
      s.isTrue('Conflicted') || s.reason('Programmed') == 'Invalid')
  waiting: >-
    status.listeners.exists(l, l.isFalse('Programmed')) ||
    status.conditions.exists(c, c.type == 'Programmed' && c.observedGeneration < metadata.generation)
  ready: status.isTrue('Programmed') || status.isTrue('Ready')
  message: >-
    status.listeners.map(l, l.conditions.filter(c, c.status == (c.type == 'Conflicted' ? 'True' : 'False')).map(c,
      'listener ' + l.name + ': ' + c.type + ' is ' + c.status + ': ' + c.message)).filter(m, size(m) > 0)[0][0]
# A route keeps the entry of a parent that it has left, so entries about an earlier generation are passed over.
- group: gateway.networking.k8s.io
  kinds: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
  failed: >-
    status.parents.exists(p, p.conditions.exists(c,
      c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.?reason.orValue('') != 'Pending' &&
      c.?observedGeneration.orValue(0) >= (has(c.observedGeneration) ? metadata.?generation.orValue(0) : 0)))
  waiting: >-
    status.parents.exists(p, p.conditions.exists(c,
      c.type in ['Accepted', 'Programmed'] && c.status != 'True' &&
      c.?observedGeneration.orValue(0) >= (has(c.observedGeneration) ? metadata.?generation.orValue(0) : 0)))
  ready: status.parents.exists(p, p.isTrue('Accepted'))
- group: gateway.networking.k8s.io
  kinds: [BackendTLSPolicy]
  failed: status.ancestors.exists(a, a.isFalse('Accepted') || a.isFalse('ResolvedRefs'))
  waiting: status.ancestors.exists(a, a.conditions.exists(c, c.observedGeneration < metadata.generation))
  ready: size(status.ancestors) > 0 && status.ancestors.all(a, a.isTrue('Accepted'))
- {group: gateway.networking.k8s.io, kinds: [ReferenceGrant], status_optional: true}

# Strimzi has NotReady for a reconciliation that failed, and for the first one while it runs.
- group: kafka.strimzi.io
  failed: status.isTrue('NotReady') && status.reason('NotReady') != 'Creating' || status.isFalse('Ready')
  ready: status.isTrue('Ready') || status.isTrue('ProposalReady')
- group: kafka.strimzi.io
  kinds: [KafkaNodePool]
  failed: status.isTrue('NotReady')
  ready: has(status.observedGeneration)

# Karpenter leaves Ready at Unknown while a node starts.
- group: karpenter.sh
  kinds: [NodePool, NodeClaim]
  failed: status.isFalse('Ready')
  ready: status.isTrue('Ready')

# KEDA. Active says only whether there is load, and Fallback that a scaler keeps failing.
- group: keda.sh
  kinds: [ScaledObject, ScaledJob]
  failed: status.isFalse('Ready') || status.isTrue('Fallback') || status.reason('Ready') == 'PartialTriggerError'
  ready: status.isTrue('Ready') || status.isTrue('Paused')
  message: "status.isTrue('Fallback') ? 'a scaler keeps failing, so the fallback is in use' : ''"
- {group: keda.sh, kinds: [TriggerAuthentication, ClusterTriggerAuthentication], status_optional: true}

# KubeVirt. A machine that is stopped as its spec asks is ready.
- group: kubevirt.io
  kinds: [VirtualMachine]
  failed: status.isTrue('Failure') || status.printableStatus.matches('Err|BackOff')
  ready: >-
    status.isTrue('Ready') && spec.?runStrategy.orValue('') != 'Halted' && spec.?running.orValue(true) ||
    status.printableStatus == 'Stopped' && (spec.runStrategy in ['Halted', 'Manual', 'Once'] || !spec.running)
- group: kubevirt.io
  kinds: [VirtualMachineInstance]
  failed: status.phase == 'Failed'
  ready: status.phase == 'Succeeded' || status.phase == 'Running' && status.isTrue('Ready')
# A volume that waits for its first consumer must not hold up that consumer.
- group: cdi.kubevirt.io
  kinds: [DataVolume]
  failed: status.phase == 'Failed' || status.isFalse('Running') && status.reason('Running').matches('Error|BackOff|Failed')
  ready: status.phase in ['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation']

# The Prometheus operator. Available is Degraded while only some pods are ready.
- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  failed: status.isFalse('Reconciled') || status.isFalse('Available') && status.reason('Available') != 'StatefulSetNotFound'
  waiting: status.updatedReplicas < status.replicas
  ready: status.isTrue('Available')
- group: monitoring.coreos.com
  kinds: [ServiceMonitor, PodMonitor, Probe, PrometheusRule, ScrapeConfig, AlertmanagerConfig]
  status_optional: true
  failed: status.bindings.exists(b, b.isFalse('Accepted'))
  ready: 'true'

# CloudNativePG's phases are sentences, whose wording changes between versions.
- group: postgresql.cnpg.io
  kinds: [Cluster]
  failed: status.phase.matches('(?i)unrecoverable|cannot|unable|invalid|failing over')
  waiting: status.readyInstances < spec.instances
  ready: status.phase == 'Cluster in healthy state' || status.reason('cnpg.io/hibernation') == 'Hibernated'
  message: "status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')"
- group: postgresql.cnpg.io
  kinds: [Database, Publication, Subscription]
  failed: status.applied == false
  ready: status.applied
  message: status.message
- group: postgresql.cnpg.io
  kinds: [Pooler]
  ready: status.instances >= spec.?instances.orValue(1)
- {group: postgresql.cnpg.io, kinds: [ScheduledBackup, ImageCatalog, ClusterImageCatalog], status_optional: true}

# RabbitMQ's cluster operator, and its topology operator for all the other kinds.
- group: rabbitmq.com
  failed: status.isFalse('Ready')
  ready: status.isTrue('Ready')
- group: rabbitmq.com
  kinds: [RabbitmqCluster]
  failed: status.isFalse('ReconcileSuccess')
  ready: status.isTrue('AllReplicasReady') && status.isTrue('ClusterAvailable')

# Knative leaves Ready at Unknown while it works.
- group: serving.knative.dev
  failed: status.isFalse('Ready')
  ready: status.isTrue('Ready')

# Volume snapshots
- group: snapshot.storage.k8s.io
  kinds: [VolumeSnapshot, VolumeSnapshotContent]
  failed: has(status.error) && !status.?readyToUse.orValue(false)
  ready: status.readyToUse
- {group: snapshot.storage.k8s.io, kinds: [VolumeSnapshotClass], status_optional: true}

# Configuration that gets a status only if a feature is switched on.
- {group: networking.istio.io, status_optional: true}
- {group: security.istio.io, status_optional: true}
- {group: telemetry.istio.io, status_optional: true}
- {group: cilium.io, kinds: [CiliumNetworkPolicy, CiliumClusterwideNetworkPolicy], status_optional: true}
