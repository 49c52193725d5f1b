upstream: http://acquirer:9000 # the Service in front of your hosts
mode: observe # change to enforce once it has run for 48 hours
