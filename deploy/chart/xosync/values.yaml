image:
  # Where you pushed the images of `make image`: REGISTRY/xosync and REGISTRY/xoscore.
  registry: localhost
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Beside an existing core, the account with which xosync logs in. Stand-alone,
# xoscore's first admin.
auth:
  username: admin@opencord.org
  # A Secret with the key `password`. Required beside an existing core;
  # stand-alone, one is generated if this is empty.
  existingSecret: ""
  # Beside an existing xoscore, the cluster's token in place of a password, as `xosctl cluster add`
  # prints it; or a Secret with the key `token`.
  token: ""
  tokenSecret: ""

# Set the address to run beside an existing core. xoscore is then not installed.
existingCore:
  address: "" # such as xos-core.default:50051
  # The ConfigMap, and its key, with the CA of the core's certificate. Default: the public CAs.
  caConfigMap: ""
  caKey: chain
  # Or that CA itself, as PEM text.
  ca: ""
  # The name in the core's certificate, if it is not the host of the address.
  serverName: ""
  # Send the password and the records unencrypted.
  plaintext: false

xosync:
  # One works, and the others stand by.
  replicas: 2
  # Its KubernetesService record; needed only where the core has several.
  service: ""
  # Watch and write only in these existing namespaces, with Roles in place of a ClusterRole.
  namespaces: []
  # Refuse records that name no ServiceAccount to be applied as. Needs rbac.impersonate.
  requireServiceAccount: false
  # Answer `xosctl logs` and `xosctl events`, and grant the rights for that. Every account of the core may ask.
  logsAndEvents: true
  # Kafka brokers (host:port) for pod events.
  kafkaBrokers: []
  kafka:
    # Use TLS with the public CAs. Either of the next two Secrets implies TLS.
    tls: false
    # A Secret whose key `ca.crt` is the brokers' CA.
    caSecret: ""
    # A Secret with a client certificate in `tls.crt` and `tls.key`.
    certSecret: ""
    # A Secret with the keys `username` and `password`, to log in with SASL.
    loginSecret: ""
    # plain, scram-sha-256 or scram-sha-512
    mechanism: scram-sha-512
  extraArgs: []
  extraEnv: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

xoscore:
  # More than one needs PostgreSQL.
  replicas: 1
  # The volume for SQLite. It outlives `helm uninstall`.
  volume:
    size: 5Gi
    storageClass: ""
    existingClaim: ""
  postgres:
    # A Secret whose key `url` is a postgres:// URL. With it there is no volume.
    existingSecret: ""
    # A Secret or a ConfigMap, and its key, with the CA of PostgreSQL's certificate.
    # With one, sslmode is verify-full unless the URL says otherwise.
    caSecret: ""
    caConfigMap: ""
    caKey: ca.crt
  tls:
    # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes, for the
    # name RELEASE-core.NAMESPACE.svc. One is generated if this is empty.
    existingSecret: ""
    # More DNS names for the generated certificate.
    extraNames: []
  synchronizer:
    # A Secret whose key `password` is for xosync's own account, which cannot
    # manage users. One is generated if this is empty.
    existingSecret: ""
  encryption:
    # A Secret whose key `key` encrypts Secret data and definitions at rest.
    existingSecret: ""
  webhook:
    # A Secret with the keys `url` and `key`. Failed records, silent clusters and rollouts
    # are reported to that URL, which may be Slack's, and signed with that key.
    existingSecret: ""
  oidc:
    # The OpenID Connect providers to trust, as docs/teams.md describes them.
    providers: []
  # Serve the schema, and nothing else, without TLS on port 50055. xos-tosca needs that.
  schemaPort: false
  serviceType: ClusterIP
  extraArgs: []
  extraEnv: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

rbac:
  # With false, bind roles of your own to the chart's ServiceAccount.
  create: true
  # More rules, for kinds such as Roles, CRDs and custom resources.
  extraRules: []
  # Let records name a ServiceAccount to be applied as. xosync can then act as
  # any ServiceAccount in its reach.
  impersonate: false
  # Let xosync list every kind, so that it can prove a Namespace empty and delete
  # it with its record. Without this it leaves the Namespace, and says so.
  listEverything: false

# json or console
logFormat: json
