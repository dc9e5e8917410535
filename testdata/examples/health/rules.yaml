- group: example.com
  kinds: [Sign]
  failed: status.isTrue('Blown')
  ready: status.lit >= spec.lamps
  message: string(status.lit) + ' of ' + string(spec.lamps) + ' lamps are lit'
