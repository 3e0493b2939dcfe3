defaults:
  monitoring: { runbookUrl: '' }
  proxy: { httpsProxy: '', httpProxy: '', noProxy: '' }

alerts:
  - CapoTeardownUndoWindow
  - CapoTeardownTemporalDown
