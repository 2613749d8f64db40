from django.urls import path

from capacity.planning.views import asking, configuring, reading, sheets

urlpatterns = [
    path("plans/", reading.plan_list, name="plans"),
    path("plans/new/", asking.new_plan, name="new-plan"),
    path("plans/compare/", reading.compare, name="compare-plans"),
    path("plans/forecast/<int:pk>/", reading.forecast, name="forecast"),
    path("plans/<int:pk>/", reading.plan_page, name="plan"),
    path("plans/<int:pk>/nodes.csv", sheets.nodes, name="plan-nodes"),
    path("plans/<int:pk>/moves.csv", sheets.moves, name="plan-moves"),
    path("plans/<int:pk>/again/", asking.run_again, name="run-plan-again"),
    path("plans/<int:pk>/delete/", asking.delete, name="delete-plan"),
    path("settings/prices/", configuring.prices, name="prices"),
    path("settings/prices/currency/", configuring.currency, name="set-currency"),
    path("settings/prices/<int:pk>/delete/", configuring.delete_price, name="delete-price"),
    path("settings/environments/<int:pk>/balance/", configuring.balance, name="balance-target"),
]
